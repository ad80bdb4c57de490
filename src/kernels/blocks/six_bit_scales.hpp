// The first 16 bytes of a block of Q4_K or Q5_K: a float16 scale, a float16 minimum, and a multiple
// of each for every 32 weights. Capitals are the scale's multiples, and each letter is a bit:
//
//   EEAAAAAA FFBBBBBB GGCCCCCC HHDDDDDD   eeaaaaaa ffbbbbbb ggcccccc hhdddddd
//   eeeeEEEE ffffFFFF ggggGGGG hhhhHHHH
#pragma once

#include <array>

#include "kernels/blocks/interleaved.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

NARROWFLOAT_INLINE void unpack_six_bit_scales(const std::uint8_t* block, float* scales,
                                              float* offsets) {
  const auto first = load<std::uint32_t>(block + 4), second = load<std::uint32_t>(block + 8),
             shared = load<std::uint32_t>(block + 12);
  const auto twice_each = [](std::uint32_t whole, std::uint32_t nibbles) NARROWFLOAT_BODY {
    const std::uint64_t joined = (nibbles & 0x0f0f0f0f) | (whole >> 2 & 0x30303030);
    const Group eight = group_of((whole & 0x3f3f3f3f) | joined << 32, std::uint64_t{0});
    return __builtin_shufflevector(eight, eight, 0, 0, 1, 1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7);
  };
  set_multiples(scales, read_half(block), twice_each(first, shared));
  set_multiples(offsets, -read_half(block + 2), twice_each(second, shared >> 4));
}

inline void pack_six_bit_scales(const Chosen& chosen, std::uint8_t* block) {
  const auto scales = load<std::array<std::uint32_t, 2>>(chosen.multiples),
             offsets = load<std::array<std::uint32_t, 2>>(chosen.offset_multiples);
  store(block + 4, scales[0] | (scales[1] & 0x30303030) << 2);
  store(block + 8, offsets[0] | (offsets[1] & 0x30303030) << 2);
  store(block + 12, (scales[1] & 0x0f0f0f0f) | (offsets[1] & 0x0f0f0f0f) << 4);
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
