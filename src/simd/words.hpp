// Primitives that turn the floats of element-wise arithmetic into 16-bit codes.
#pragma once

#include "simd/simd.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// Each lane of `low` gets the lower halves of both lanes, and `high` the upper. Those of `even`
// come first.
NARROWFLOAT_INLINE Pair<U16> transpose_halves(U32 even, U32 odd) {
#if NARROWFLOAT_VECTOR_BYTES == 64
  const __m512i swap = _mm512_set4_epi32(0x0d0c0f0e, 0x09080b0a, 0x05040706, 0x01000302);
  constexpr __mmask64 lower = 0x3333333333333333;
  return {as<U16>(_mm512_mask_shuffle_epi8(raw(even), ~lower, raw(odd), swap)),
          as<U16>(_mm512_mask_shuffle_epi8(raw(odd), lower, raw(even), swap))};
#elif NARROWFLOAT_VECTOR_BYTES == 32
  return {as<U16>(_mm256_blend_epi16(raw(even), raw(odd << 16), 0xaa)),
          as<U16>(_mm256_blend_epi16(raw(even >> 16), raw(odd), 0xaa))};
#elif defined(NARROWFLOAT_IS_NEON)
  const auto a = as<uint16x8_t>(even), b = as<uint16x8_t>(odd);
  return {as<U16>(vtrn1q_u16(a, b)), as<U16>(vtrn2q_u16(a, b))};
#else
  return {as<U16>((even & 0xffff) | odd << 16), as<U16>(even >> 16 | (odd & 0xffff0000))};
#endif
}

// As storing `to_half`, without the cost of joining its two parts.
NARROWFLOAT_INLINE void store_half(std::uint16_t* to, Pair<F32> values) {
#if NARROWFLOAT_VECTOR_BYTES == 64
  store(to, _mm512_maskz_cvtps_ph(0xffff, values.low, _MM_FROUND_TO_NEAREST_INT));
  store(to + 16, _mm512_maskz_cvtps_ph(0xffff, values.high, _MM_FROUND_TO_NEAREST_INT));
#elif NARROWFLOAT_VECTOR_BYTES == 32
  store(to, _mm256_cvtps_ph(values.low, _MM_FROUND_TO_NEAREST_INT));
  store(to + 8, _mm256_cvtps_ph(values.high, _MM_FROUND_TO_NEAREST_INT));
#else
  store(to, to_half(values));
#endif
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
