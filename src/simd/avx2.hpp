// Primitives for AVX2 with F16C and FMA.
#pragma once

#include <immintrin.h>

namespace narrowfloat::NARROWFLOAT_TARGET {

template <class V>
NARROWFLOAT_INLINE __m256i raw(V v) {
  return as<__m256i>(v);
}
template <class V>
NARROWFLOAT_INLINE __m128i low_half(V v) {
  return _mm256_castsi256_si128(raw(v));
}
template <class V>
NARROWFLOAT_INLINE __m128i high_half(V v) {
  return _mm256_extracti128_si256(raw(v), 1);
}
// Packs and unpacks work within 128-bit halves; swapping the middle quarters restores the order.
NARROWFLOAT_INLINE __m256i swap_middle(__m256i v) { return _mm256_permute4x64_epi64(v, 0xd8); }

NARROWFLOAT_INLINE Pair<U32> widen(U16 v) {
  return {as<U32>(_mm256_cvtepu16_epi32(low_half(v))),
          as<U32>(_mm256_cvtepu16_epi32(high_half(v)))};
}
NARROWFLOAT_INLINE Pair<U64> widen(U32 v) {
  return {as<U64>(_mm256_cvtepu32_epi64(low_half(v))),
          as<U64>(_mm256_cvtepu32_epi64(high_half(v)))};
}
NARROWFLOAT_INLINE Pair<F64> widen(F32 v) {
  return {_mm256_cvtps_pd(as<__m128>(low_half(v))), _mm256_cvtps_pd(as<__m128>(high_half(v)))};
}

NARROWFLOAT_INLINE U8 narrow(U16 low, U16 high) {
  return as<U8>(swap_middle(_mm256_packus_epi16(raw(low), raw(high))));
}
NARROWFLOAT_INLINE U16 narrow(U32 low, U32 high) {
  return as<U16>(swap_middle(_mm256_packus_epi32(raw(low), raw(high))));
}
NARROWFLOAT_INLINE U32 narrow(U64 low, U64 high) {
  return as<U32>(swap_middle(raw(_mm256_shuffle_ps(as<F32>(low), as<F32>(high), 0x88))));
}
NARROWFLOAT_INLINE F32 narrow(F64 low, F64 high) {
  return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low));
}

NARROWFLOAT_INLINE Pair<U32> widen_upper(U16 v) {
  const __m256i ordered = swap_middle(raw(v)), zero = _mm256_setzero_si256();
  return {as<U32>(_mm256_unpacklo_epi16(zero, ordered)),
          as<U32>(_mm256_unpackhi_epi16(zero, ordered))};
}
NARROWFLOAT_INLINE U16 narrow_upper(U32 low, U32 high) { return narrow(low >> 16, high >> 16); }

NARROWFLOAT_INLINE U16 narrow_lower(U32 low, U32 high) {
  return narrow(low & 0xffff, high & 0xffff);
}

inline constexpr bool has_word_shifts = false;

NARROWFLOAT_INLINE U16 load_bytes(const void* from) {
  return as<U16>(_mm256_cvtepu8_epi16(load<__m128i>(from)));
}
NARROWFLOAT_INLINE void store_bytes(void* to, U16 v) {
  store(to, _mm_packus_epi16(low_half(v), high_half(v)));
}

NARROWFLOAT_INLINE U32 load_bytes_wide(const void* from) {
  return as<U32>(_mm256_cvtepu8_epi32(_mm_cvtsi64_si128(load<long long>(from))));
}

NARROWFLOAT_INLINE F32 permute(F32 v, U32 indices) {
  return _mm256_permutevar8x32_ps(v, raw(indices));
}

template <class V>
NARROWFLOAT_INLINE bool any_greater(V a, V b) {
  return _mm256_movemask_epi8(raw(lane_max(a, b) == b)) != -1;
}

NARROWFLOAT_INLINE void store_streaming(void* to, U8 v) {
  _mm256_stream_si256(static_cast<__m256i*>(to), raw(v));
}
NARROWFLOAT_INLINE void finish_streaming() { _mm_sfence(); }

inline constexpr bool has_half_conversion = true;

NARROWFLOAT_INLINE Pair<F32> from_half(U16 v) {
  return {_mm256_cvtph_ps(low_half(v)), _mm256_cvtph_ps(high_half(v))};
}
NARROWFLOAT_INLINE Pair<F32> load_half(const std::uint16_t* from) {
  return {_mm256_cvtph_ps(load<__m128i>(from)), _mm256_cvtph_ps(load<__m128i>(from + 8))};
}
NARROWFLOAT_INLINE U16 to_half(Pair<F32> v) {
  return as<U16>(_mm256_set_m128i(_mm256_cvtps_ph(v.high, _MM_FROUND_TO_NEAREST_INT),
                                  _mm256_cvtps_ph(v.low, _MM_FROUND_TO_NEAREST_INT)));
}

NARROWFLOAT_INLINE F32 square_root(F32 v) { return _mm256_sqrt_ps(v); }
NARROWFLOAT_INLINE F32 multiply_add(F32 a, F32 b, F32 c) { return _mm256_fmadd_ps(a, b, c); }

class ByteTable {
 public:
  explicit ByteTable(const std::uint8_t* entries) : entries_(entries) {}

  NARROWFLOAT_INLINE U8 operator()(U8 indices) const {
    // The shuffle reads 16 entries, and gives zero where the index has its top bit set. The
    // saturating add sets that bit in every index outside the current row.
    __m256i found = _mm256_setzero_si256();
#pragma GCC unroll 16
    for (int row = 0; row < 16; ++row) {
      const __m256i entries = _mm256_broadcastsi128_si256(load<__m128i>(entries_ + 16 * row));
      found |= _mm256_shuffle_epi8(entries, _mm256_adds_epu8(raw(indices), _mm256_set1_epi8(0x70)));
      indices -= 16;
    }
    return as<U8>(found);
  }

 private:
  const std::uint8_t* entries_;
};
using FastByteTable = ByteTable;

}  // namespace narrowfloat::NARROWFLOAT_TARGET

#include "simd/needs_fallback.hpp"
