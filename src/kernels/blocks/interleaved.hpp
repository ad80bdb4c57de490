// Makes an interleaved layout from a description of one block.
//
// `Block` has the constants `weights` and `bytes`, and `unpack(const uint8_t*, UnpackedBlock)`. It
// may have `has_offsets` and `codebook_bytes`. To be written it needs `choices`, `pack_codes`, and
// `pack_multiples` if it has those: see layout.hpp.
#pragma once

#include "kernels/blocks/runs.hpp"
#include "simd/bytes.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

inline constexpr Codec float16{format_named("float16")};

NARROWFLOAT_INLINE float read_half(const std::uint8_t* from) {
  if constexpr (has_half_conversion) return half_to_float(load<std::uint16_t>(from));
  return static_cast<float>(float16.to_double(load<std::uint16_t>(from)));
}

template <std::size_t count>
struct Bytes {
  typedef std::uint8_t type __attribute__((vector_size(count)));
};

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
    using V = typename Bytes<size>::type;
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

// Writes `length` bytes from runs of `length` codes. Each byte takes `bits` bits of a code from
// each run, those from bit `shift` up, and fills from its low end.
template <std::size_t length, int bits, int shift = 0>
NARROWFLOAT_INLINE void pack_runs(const std::uint8_t* __restrict codes,
                                  std::uint8_t* __restrict to) {
  constexpr std::size_t size = lane_min(length, vector_bytes);
  using V = typename Bytes<size>::type;
  for (std::size_t i = 0; i < length; i += size) {
    V packed{};
    for (std::size_t k = 0; k < 8 / bits; ++k)
      packed |= raised(field(load<V>(codes + k * length + i), shift, (1 << bits) - 1), k * bits);
    store(to + i, packed);
  }
}

// `count` codes in order, with `bits` bits of each from bit `shift` up.
template <std::size_t count, int bits, int shift = 0>
NARROWFLOAT_INLINE std::uint32_t packed_in_order(const std::uint8_t* codes) {
  std::uint32_t packed = 0;
  for (std::size_t i = 0; i < count; ++i)
    packed |= static_cast<std::uint32_t>(codes[i] >> shift & ((1 << bits) - 1)) << i * bits;
  return packed;
}

template <class Block>
constexpr BlockLayout interleaved(std::string_view name,
                                  decltype(BlockLayout::dot_rows) dot_rows = dot_unpacked) {
  static_assert(Unpacked::most % Block::weights == 0);
  BlockLayout layout{name, Block::weights, Block::bytes, nullptr, decode_unpacked};
  if constexpr (requires { Block::choices; })
    layout.choices = Block::choices, layout.pack_codes = Block::pack_codes;
  if constexpr (requires { Block::pack_multiples; }) layout.pack_multiples = Block::pack_multiples;
  layout.dot_rows = dot_rows;
  layout.unpack = unpack_blocks<Block>;
  layout.has_offsets = requires { Block::has_offsets; };
  if constexpr (requires { Block::codebook_bytes; }) layout.codebook_bytes = Block::codebook_bytes;
  return layout;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
