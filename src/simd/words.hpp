// Primitives on 16-bit lanes, for turning floats into codes and for comparing codes.
#pragma once

#include "simd/simd.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// a - b, or zero if that is negative.
NARROWFLOAT_INLINE U16 excess(U16 a, U16 b) {
#if NARROWFLOAT_VECTOR_BYTES == 32
  return as<U16>(_mm256_subs_epu16(raw(a), raw(b)));
#else
  return lane_max(a, b) - b;
#endif
}

// Rounds the fixed-point numbers `kept`.`dropped` to whole ones, with ties to even.
NARROWFLOAT_INLINE U16 round_to_even(U16 kept, U16 dropped) {
  // A tie is 0x8000. Taking 1 from it where `kept` is even leaves its top bit clear.
  if constexpr (vector_bytes == 32) return kept + (excess(dropped, ~kept & 1) >> 15);
  const U16 tipped = dropped | (kept & 1);
  if constexpr (vector_bytes == 64) return tipped > 0x8000 ? kept + 1 : kept;
  // Elsewhere, only a signed comparison is one instruction. Its truth is -1.
  return kept - as<U16>(as<I16>(tipped ^ 0x8000) > 0);
}

// Negates `size` where `sign` is negative. `size` must be zero where `sign` is. `V` is I8 or I16.
template <class V>
NARROWFLOAT_INLINE V times_sign(V size, V sign) {
#if NARROWFLOAT_VECTOR_BYTES == 32
  return as<V>(sizeof(Lane<V>) == 1 ? _mm256_sign_epi8(raw(size), raw(sign))
                                    : _mm256_sign_epi16(raw(size), raw(sign)));
#else
  return sign < 0 ? -size : size;
#endif
}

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
