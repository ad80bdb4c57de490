// Transposes a square of 32-bit lanes in registers.
#pragma once

#include "simd/simd.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

NARROWFLOAT_INLINE void transpose(U32 (&square)[lanes<float>]) {
  constexpr std::size_t width = lanes<float>;
#pragma GCC unroll 16
  for (std::size_t round = 1; round < width; round *= 2) {
    U32 next[width];
#pragma GCC unroll 16
    for (std::size_t i = 0; i < width / 2; ++i) {
      const Pair<U32> mixed = interleave(square[i], square[i + width / 2]);
      next[2 * i] = mixed.low, next[2 * i + 1] = mixed.high;
    }
#pragma GCC unroll 16
    for (std::size_t i = 0; i < width; ++i) square[i] = next[i];
  }
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
