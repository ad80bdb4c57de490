// Makes an interleaved layout from a description of one block.
//
// `Block` has the constants `weights` and `bytes`, and `decode(const uint8_t*, float*)`. It may
// have `Flags encode(const float*, uint8_t*)`.
#pragma once

#include "kernels/blocks/runs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

inline constexpr Codec float16{format_named("float16")};

inline float read_half(const std::uint8_t* from) {
  return static_cast<float>(float16.to_double(load<std::uint16_t>(from)));
}

inline Flags write_half(float value, std::uint8_t* to) {
  const auto [code, flags] = float16.from_double(value);
  store(to, static_cast<std::uint16_t>(code));
  return flags;
}

template <class Block>
Flags decode_blocks(const BlockDecoder&, const ScaledRow& row, const RowPart& whole) {
  return for_each_run(whole, [&](const RowPart& part) {
    const std::size_t skipped = part.first % Block::weights;
    const bool is_direct =
        part.element.kind == Element::float32 && skipped == 0 && part.count % Block::weights == 0;
    alignas(64) float buffer[run + 2 * Block::weights];
    float* const values = is_direct ? reinterpret_cast<float*>(part.values) : buffer;
    const std::uint8_t* block = row.packed + part.first / Block::weights * Block::bytes;
    for (std::size_t i = 0; i < skipped + part.count; i += Block::weights, block += Block::bytes)
      Block::decode(block, values + i);
    if (is_direct) return Flags{0};
    return convert({Element::float32, part.element}, buffer + skipped, part.values, part.count);
  });
}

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
                                  decltype(BlockLayout::dot_rows) dot_rows = nullptr) {
  BlockLayout layout{name, Block::weights, Block::bytes, nullptr, decode_blocks<Block>};
  if constexpr (requires { Block::encode; }) layout.encode = encode_blocks<Block>;
  layout.dot_rows = dot_rows;
  return layout;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
