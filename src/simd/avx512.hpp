// Primitives for AVX-512 F, BW, DQ and VL, and for the features VBMI and BF16.
#pragma once

#include <immintrin.h>

namespace narrowfloat::NARROWFLOAT_TARGET {

template <class V>
NARROWFLOAT_INLINE __m512i raw(V v) {
  return as<__m512i>(v);
}
template <class V>
NARROWFLOAT_INLINE __m256i low_half(V v) {
  return _mm512_castsi512_si256(raw(v));
}
template <class V>
NARROWFLOAT_INLINE __m256i high_half(V v) {
  return _mm512_extracti64x4_epi64(raw(v), 1);
}
NARROWFLOAT_INLINE __m512i join(__m256i low, __m256i high) {
  return _mm512_inserti64x4(_mm512_castsi256_si512(low), high, 1);
}

// Lane i holds first + i * times / over.
template <class T>
NARROWFLOAT_INLINE __m512i ramp(T first, T times, T over = 1) {
  return raw(first + lane_indices<Vector<T>>() * times / over);
}

NARROWFLOAT_INLINE Pair<U32> widen(U16 v) {
  return {as<U32>(_mm512_cvtepu16_epi32(low_half(v))),
          as<U32>(_mm512_cvtepu16_epi32(high_half(v)))};
}
NARROWFLOAT_INLINE Pair<U64> widen(U32 v) {
  return {as<U64>(_mm512_cvtepu32_epi64(low_half(v))),
          as<U64>(_mm512_cvtepu32_epi64(high_half(v)))};
}
NARROWFLOAT_INLINE Pair<F64> widen(F32 v) {
  return {_mm512_cvtps_pd(as<__m256>(low_half(v))), _mm512_cvtps_pd(as<__m256>(high_half(v)))};
}

NARROWFLOAT_INLINE U8 narrow(U16 low, U16 high) {
  return as<U8>(_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7),
                                         _mm512_packus_epi16(raw(low), raw(high))));
}
NARROWFLOAT_INLINE U16 narrow(U32 low, U32 high) {
  return as<U16>(_mm512_permutex2var_epi16(raw(low), ramp<std::uint16_t>(0, 2), raw(high)));
}
NARROWFLOAT_INLINE U32 narrow(U64 low, U64 high) {
  return as<U32>(_mm512_permutex2var_epi32(raw(low), ramp<std::uint32_t>(0, 2), raw(high)));
}
NARROWFLOAT_INLINE F32 narrow(F64 low, F64 high) {
  return as<F32>(join(as<__m256i>(_mm512_cvtpd_ps(low)), as<__m256i>(_mm512_cvtpd_ps(high))));
}

NARROWFLOAT_INLINE Pair<U32> widen_upper(U16 v) {
  constexpr __mmask32 upper = 0xaaaaaaaa;
  return {as<U32>(_mm512_maskz_permutexvar_epi16(upper, ramp<std::uint16_t>(0, 1, 2), raw(v))),
          as<U32>(_mm512_maskz_permutexvar_epi16(upper, ramp<std::uint16_t>(16, 1, 2), raw(v)))};
}
NARROWFLOAT_INLINE U16 narrow_upper(U32 low, U32 high) {
  return as<U16>(_mm512_permutex2var_epi16(raw(low), ramp<std::uint16_t>(1, 2), raw(high)));
}

NARROWFLOAT_INLINE U16 narrow_lower(U32 low, U32 high) { return narrow(low, high); }

inline constexpr bool has_word_shifts = true;

NARROWFLOAT_INLINE U16 load_bytes(const void* from) {
  return as<U16>(_mm512_cvtepu8_epi16(load<__m256i>(from)));
}
NARROWFLOAT_INLINE void store_bytes(void* to, U16 v) { store(to, _mm512_cvtepi16_epi8(raw(v))); }

NARROWFLOAT_INLINE U32 load_bytes_wide(const void* from) {
  return as<U32>(_mm512_cvtepu8_epi32(load<__m128i>(from)));
}

NARROWFLOAT_INLINE F32 permute(F32 v, U32 indices) {
  return _mm512_permutexvar_ps(raw(indices), v);
}

NARROWFLOAT_INLINE bool any_greater(U8 a, U8 b) { return _mm512_cmpgt_epu8_mask(raw(a), raw(b)); }
NARROWFLOAT_INLINE bool any_greater(U16 a, U16 b) {
  return _mm512_cmpgt_epu16_mask(raw(a), raw(b));
}
NARROWFLOAT_INLINE bool any_greater(U32 a, U32 b) {
  return _mm512_cmpgt_epu32_mask(raw(a), raw(b));
}
NARROWFLOAT_INLINE bool any_greater(U64 a, U64 b) {
  return _mm512_cmpgt_epu64_mask(raw(a), raw(b));
}

// needs_fallback.hpp, in a mask register.
class NeedsFallback {
 public:
  NARROWFLOAT_INLINE void if_greater(U16 a, U16 b) { add(_mm512_cmpgt_epu16_mask(raw(a), raw(b))); }
  NARROWFLOAT_INLINE void if_greater(U32 a, U32 b) { add(_mm512_cmpgt_epu32_mask(raw(a), raw(b))); }
  NARROWFLOAT_INLINE void if_subnormal(Pair<F32> v) {
    add(_mm512_kunpackw(_mm512_fpclass_ps_mask(v.low, 0x20), _mm512_fpclass_ps_mask(v.high, 0x20)));
  }

  NARROWFLOAT_INLINE explicit operator bool() const {
    return count_ != 0 && !_kortestz_mask32_u8(earlier_, last_);
  }

 private:
  // The test takes two masks, which saves merging the last.
  NARROWFLOAT_INLINE void add(__mmask32 mask) {
    earlier_ = count_ == 0 ? mask : count_ == 1 ? last_ : _kor_mask32(earlier_, last_);
    last_ = mask;
    ++count_;
  }

  __mmask32 earlier_ = 0, last_ = 0;
  int count_ = 0;  // known when compiling
};

NARROWFLOAT_INLINE void store_streaming(void* to, U8 v) {
  _mm512_stream_si512(static_cast<__m512i*>(to), raw(v));
}
NARROWFLOAT_INLINE void finish_streaming() { _mm_sfence(); }

inline constexpr bool has_half_conversion = true;

NARROWFLOAT_INLINE Pair<F32> from_half(U16 v) {
  return {_mm512_cvtph_ps(low_half(v)), _mm512_cvtph_ps(high_half(v))};
}
NARROWFLOAT_INLINE Pair<F32> load_half(const std::uint16_t* from) {
  return {_mm512_cvtph_ps(load<__m256i>(from)), _mm512_cvtph_ps(load<__m256i>(from + 16))};
}
NARROWFLOAT_INLINE U16 to_half(Pair<F32> v) {
  return as<U16>(join(_mm512_maskz_cvtps_ph(0xffff, v.low, _MM_FROUND_TO_NEAREST_INT),
                      _mm512_maskz_cvtps_ph(0xffff, v.high, _MM_FROUND_TO_NEAREST_INT)));
}

template <>
inline constexpr bool may_use<Feature::bf16> = true;

// Both of these instructions flush subnormals to zero.
NARROWFLOAT_INLINE U16 to_bfloat16(Pair<F32> v, NeedsFallback& fallback) {
  U16 codes;
  asm volatile("vcvtne2ps2bf16 %2, %1, %0" : "=v"(codes) : "v"(v.high), "v"(v.low));
  fallback.if_subnormal(v);
  return codes;
}
NARROWFLOAT_INLINE F32 dot_bfloat16(U32 a, U32 b, F32 sum) {
  asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  return sum;
}

#define NARROWFLOAT_HAS_MASKED_MEMORY
NARROWFLOAT_INLINE __mmask64 first_bytes(std::ptrdiff_t count) {
  return count >= 64 ? ~0ull : count <= 0 ? 0 : (1ull << count) - 1;
}
// The first `bytes` from memory, the rest from `fill`. `bytes` may lie outside 0 to 64.
NARROWFLOAT_INLINE U8 load_prefix(const void* from, std::ptrdiff_t bytes, U8 fill) {
  return as<U8>(_mm512_mask_loadu_epi8(raw(fill), first_bytes(bytes), from));
}
NARROWFLOAT_INLINE void store_prefix(void* to, std::ptrdiff_t bytes, U8 v) {
  _mm512_mask_storeu_epi8(to, first_bytes(bytes), raw(v));
}

NARROWFLOAT_INLINE F32 square_root(F32 v) { return _mm512_sqrt_ps(v); }
NARROWFLOAT_INLINE F32 multiply_add(F32 a, F32 b, F32 c) { return _mm512_fmadd_ps(a, b, c); }

template <>
inline constexpr bool may_use<Feature::vbmi> = true;

NARROWFLOAT_INLINE U8 look_up_128(const U8* entries, U8 indices) {
  asm volatile("vpermi2b %2, %1, %0" : "+v"(indices) : "v"(entries[0]), "v"(entries[1]));
  return indices;
}

// The same without VBMI, by looking up 16-bit words.
NARROWFLOAT_INLINE U8 look_up_128_in_words(const U8* entries, U8 indices) {
  const auto byte_at = [&](U16 index) {
    const U16 word =
        as<U16>(_mm512_permutex2var_epi16(raw(entries[0]), raw(index >> 1), raw(entries[1])));
    return word >> ((index & 1) << 3);
  };
  return as<U8>((byte_at(as<U16>(indices)) & 0xff) | byte_at(as<U16>(indices) >> 8) << 8);
}

template <auto look_up>
class RegisterTable {
 public:
  explicit RegisterTable(const std::uint8_t* entries) {
    for (int i = 0; i < 4; ++i) quarters_[i] = load<U8>(entries + 64 * i);
  }

  NARROWFLOAT_INLINE U8 operator()(U8 indices) const {
    const U8 low = look_up(quarters_, indices), high = look_up(quarters_ + 2, indices);
    return as<I8>(indices) < 0 ? high : low;
  }

 private:
  U8 quarters_[4];
};
using ByteTable = RegisterTable<look_up_128_in_words>;
using FastByteTable = RegisterTable<look_up_128>;

// The unpacking instructions stay within 128 bits, so the indices are moved there beforehand.
template <auto look_up>
NARROWFLOAT_INLINE Pair<U8> look_up_both(const RegisterTable<look_up>& low,
                                         const RegisterTable<look_up>& high, U8 indices) {
  const U8 moved =
      as<U8>(_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 4, 1, 5, 2, 6, 3, 7), raw(indices)));
  const __m512i a = raw(low(moved)), b = raw(high(moved));
  return {as<U8>(_mm512_unpacklo_epi8(a, b)), as<U8>(_mm512_unpackhi_epi8(a, b))};
}
// Without VBMI, the compiler makes slow code of this. Use look_up_both.
Pair<U8> interleave(U8, U8) = delete;

}  // namespace narrowfloat::NARROWFLOAT_TARGET
