// What ggml's IQ1, IQ2 and IQ3 layouts share. Their indices choose entries of 8 or 4 codes from a
// codebook. In IQ2 and IQ3 those are magnitudes, and each weight has a sign of its own.
#pragma once

#include "kernels/blocks/interleaved.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// Sixteen codes: two entries of 8, or four of 4.
template <class... Indices>
NARROWFLOAT_INLINE Group look_up_entries(const std::int8_t* codebook, Indices... indices) {
  using Entry = std::conditional_t<sizeof...(indices) == 2, std::uint64_t, std::uint32_t>;
  return group_of(load<Entry>(codebook + sizeof(Entry) * static_cast<std::size_t>(indices))...);
}

NARROWFLOAT_INLINE Group with_signs(Group magnitudes, std::uint32_t signs) {
  const Group is_negative = spread_bits(static_cast<std::uint16_t>(signs));
  return (magnitudes ^ is_negative) - is_negative;
}

// Sixteen signs, from 7 in the low bits of each argument. The eighth makes the negatives even.
NARROWFLOAT_INLINE std::uint32_t completed_signs(std::uint32_t first, std::uint32_t second) {
  const std::uint32_t both = (first & 127) | (second & 127) << 8;
  std::uint32_t parity = both ^ both << 4;
  parity = (parity & 0xf0f0) ^ (parity & 0xf0f0) << 2;
  return both | ((parity ^ parity << 1) & 0x8080);
}

// 1, 3, 5, ... times the unit.
NARROWFLOAT_INLINE float odd_multiple(float unit, std::uint32_t index) {
  return unit * static_cast<float>(static_cast<int>(2 * index + 1));
}

// Sixteen codes of IQ1: two entries of -1, 0 and 1, each shifted up or down by an eighth. They
// count eighths.
NARROWFLOAT_INLINE Group shifted_by_an_eighth(Group entries, bool first_is_down,
                                              bool second_is_down) {
  constexpr std::uint64_t up = 0x0101010101010101, down = ~std::uint64_t{0};
  return (raised(entries, 3) & 0xf8) +
         group_of(first_is_down ? down : up, second_is_down ? down : up);
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
