// Makes an interleaved layout from a description of one block.
//
// `Block` has the constants `weights` and `bytes`, and `unpack(const uint8_t*, UnpackedBlock)`. It
// may have `has_offsets`, `codebook_bytes`, and `Flags encode(const float*, uint8_t*)`.
#pragma once

#include "kernels/blocks/runs.hpp"
#include "simd/bytes.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

inline constexpr Codec float16{format_named("float16")};

NARROWFLOAT_INLINE float read_half(const std::uint8_t* from) {
  if constexpr (has_half_conversion) return half_to_float(load<std::uint16_t>(from));
  return static_cast<float>(float16.to_double(load<std::uint16_t>(from)));
}

inline Flags write_half(float value, std::uint8_t* to) {
  const auto [code, flags] = float16.from_double(value);
  store(to, static_cast<std::uint16_t>(code));
  return flags;
}

// Bits `shift` and up of each byte, under `mask`, which leaves none of a neighbouring byte's.
template <class V>
NARROWFLOAT_INLINE V field(V bytes, std::size_t shift, std::uint8_t mask) {
  typedef std::uint16_t Words __attribute__((vector_size(sizeof(V))));
  return as<V>(as<Words>(bytes) >> shift) & mask;
}

// Moves each byte's bits up. Any that leave it enter the next.
template <class V>
NARROWFLOAT_INLINE V raised(V bytes, std::size_t shift) {
  typedef std::uint16_t Words __attribute__((vector_size(sizeof(V))));
  return as<V>(as<Words>(bytes) << shift);
}

// Two words of 64 bits, or four of 32.
template <class Word, class... Others>
NARROWFLOAT_INLINE Group group_of(Word first, Others... others) {
  typedef Word Words __attribute__((vector_size(16)));
  return as<Group>(Words{first, others...});
}

// Byte i is all ones if bit i is set.
NARROWFLOAT_INLINE Group spread_bits(std::uint16_t bits) {
  typedef std::uint16_t Words __attribute__((vector_size(16)));
  constexpr Group places{1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
  const Group bytes = shuffle_group(as<Group>(bits - Words{}),
                                    Group{0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1});
  return as<Group>((bytes & places) == places);
}

// Where one block goes in an `Unpacked`. Places count weights from the block's first.
struct UnpackedBlock {
  std::int8_t* __restrict codes;
  float* __restrict scales, * __restrict offsets;
  const std::int8_t* codebook;

  // Makes `count` codes, a vector at a time, from as many bytes at each of `from`.
  template <std::size_t count>
  NARROWFLOAT_INLINE void set_codes(std::size_t place, auto make, const auto*... from) const {
    constexpr std::size_t size = lane_min(count, vector_bytes);
    typedef std::uint8_t V __attribute__((vector_size(size)));
    for (std::size_t i = 0; i < count; i += size)
      store(codes + place + i, make(load<V>(from + i)...));
  }

  // The usual order of 32 codes in 16 bytes: the low nibbles, then the high ones. `make` gets the
  // nibbles, and 0 or 1 for their half.
  NARROWFLOAT_INLINE void set_nibbles(std::size_t place, const std::uint8_t* from,
                                      auto make) const {
    const Group bytes = load<Group>(from);
    store(codes + place, make(bytes & 15, 0));
    store(codes + place + 16, make(field(bytes, 4, 15), 1));
  }

  template <std::size_t count>
  NARROWFLOAT_INLINE void set_scale(std::size_t place, float scale) const {
    for (std::size_t i = 0; i < count / 16; ++i) scales[place / 16 + i] = scale;
  }
  template <std::size_t count>
  NARROWFLOAT_INLINE void set_offset(std::size_t place, float offset) const {
    for (std::size_t i = 0; i < count / 16; ++i) offsets[place / 16 + i] = offset;
  }
};

// A value for each 16 of 256 weights: `unit` times a signed byte of `multiples`.
NARROWFLOAT_INLINE void set_multiples(float* to, float unit, Group multiples) {
  for (std::size_t v = 0; v < 16 / lanes<float>; ++v)
    store(to + v * lanes<float>, group_to_floats(multiples, v) * unit);
}

template <class Block>
void unpack_blocks(const std::int8_t* codebook, const std::uint8_t* __restrict blocks,
                   std::size_t count, Unpacked& __restrict to) {
  for (std::size_t i = 0; i < count; i += Block::weights, blocks += Block::bytes)
    Block::unpack(blocks, {to.codes + i, to.scales + i / 16, to.offsets + i / 16, codebook});
}

// These two serve every interleaved layout, through its `unpack`.
Flags decode_unpacked(const BlockDecoder&, const ScaledRow&, const RowPart&);
bool dot_unpacked(const Matmul&, Tile, float* workspace);

template <class Block>
Flags encode_blocks(const Quantization&, const RowPart& whole, const ScaledRow& row) {
  static_assert(run % Block::weights == 0);
  return for_each_run(whole, [&](const RowPart& part) {
    alignas(64) float values[run + Block::weights];
    Flags flags = convert({part.element, Element::float32}, part.values, values, part.count);
    std::fill_n(values + part.count, Block::weights, 0.0f);  // the last block may be short
    std::uint8_t* block = row.packed + part.first / Block::weights * Block::bytes;
    for (std::size_t i = 0; i < part.count; i += Block::weights, block += Block::bytes)
      flags |= Block::encode(values + i, block);
    return flags;
  });
}

template <class Block>
constexpr BlockLayout interleaved(std::string_view name,
                                  decltype(BlockLayout::dot_rows) dot_rows = dot_unpacked) {
  static_assert(Unpacked::most % Block::weights == 0);
  BlockLayout layout{name, Block::weights, Block::bytes, nullptr, decode_unpacked};
  if constexpr (requires { Block::encode; }) layout.encode = encode_blocks<Block>;
  layout.dot_rows = dot_rows;
  layout.unpack = unpack_blocks<Block>;
  layout.has_offsets = requires { Block::has_offsets; };
  if constexpr (requires { Block::codebook_bytes; }) layout.codebook_bytes = Block::codebook_bytes;
  return layout;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
