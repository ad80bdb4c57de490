// Primitives that rearrange the bytes of quantised weights. A *group* is 16 bytes of a vector.
#pragma once

#include "simd/simd.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

inline constexpr std::size_t byte_groups = vector_bytes / 16;

#if NARROWFLOAT_VECTOR_BYTES > 16 || defined(NARROWFLOAT_IS_NEON)
inline constexpr bool has_byte_shuffle = true;
#else
inline constexpr bool has_byte_shuffle = false;
#endif

// Each index below 16 chooses a byte of its own group, and an index of 128 gives zero.
NARROWFLOAT_INLINE U8 shuffle_bytes(U8 v, U8 indices) {
#if NARROWFLOAT_VECTOR_BYTES == 64
  return as<U8>(_mm512_shuffle_epi8(raw(v), raw(indices)));
#elif NARROWFLOAT_VECTOR_BYTES == 32
  return as<U8>(_mm256_shuffle_epi8(raw(v), raw(indices)));
#elif defined(NARROWFLOAT_IS_NEON)
  return as<U8>(vqtbl1q_u8(as<uint8x16_t>(v), as<uint8x16_t>(indices)));
#else
  U8 chosen{};
  for (std::size_t i = 0; i < 16; ++i) chosen[i] = indices[i] < 16 ? v[indices[i]] : 0;
  return chosen;
#endif
}

using Group = std::uint8_t __attribute__((vector_size(16)));

// As `shuffle_bytes`, for one group.
NARROWFLOAT_INLINE Group shuffle_group(Group v, Group indices) {
#if NARROWFLOAT_VECTOR_BYTES > 16
  return as<Group>(_mm_shuffle_epi8(as<__m128i>(v), as<__m128i>(indices)));
#else
  return shuffle_bytes(v, indices);
#endif
}

// A group's signed bytes, from the first lane of vector `v` on.
NARROWFLOAT_INLINE F32 group_to_floats(Group bytes, [[maybe_unused]] std::size_t v) {
#if NARROWFLOAT_VECTOR_BYTES == 64
  return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(as<__m128i>(bytes)));
#elif NARROWFLOAT_VECTOR_BYTES == 32
  const __m128i all = as<__m128i>(bytes);
  return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(v == 0 ? all : _mm_unpackhi_epi64(all, all)));
#else
  const Pair<U8> words = interleave(bytes, bytes);
  const U16 half = as<U16>(v < 2 ? words.low : words.high);
  const Pair<U16> tops = interleave(half, half);
  return __builtin_convertvector(as<I32>(v % 2 ? tops.high : tops.low) >> 24, F32);
#endif
}

NARROWFLOAT_INLINE float half_to_float([[maybe_unused]] std::uint16_t code) {
#if NARROWFLOAT_VECTOR_BYTES > 16
  return _mm_cvtph_ps(_mm_cvtsi32_si128(code))[0];
#else
  return from_half(splat<U16>(code)).low[0];
#endif
}

// Group g comes from `stride` * g bytes further on.
NARROWFLOAT_INLINE U8 load_groups(const void* from, [[maybe_unused]] std::size_t stride) {
  [[maybe_unused]] const auto* const at = static_cast<const char*>(from);
#if NARROWFLOAT_VECTOR_BYTES == 64
  __m512i groups = _mm512_castsi128_si512(load<__m128i>(at));
  groups = _mm512_inserti32x4(groups, load<__m128i>(at + stride), 1);
  groups = _mm512_inserti32x4(groups, load<__m128i>(at + 2 * stride), 2);
  return as<U8>(_mm512_inserti32x4(groups, load<__m128i>(at + 3 * stride), 3));
#elif NARROWFLOAT_VECTOR_BYTES == 32
  return as<U8>(_mm256_set_m128i(load<__m128i>(at + stride), load<__m128i>(at)));
#else
  return load<U8>(from);
#endif
}

// The low and the high four bits of each byte.
NARROWFLOAT_INLINE Pair<U8> split_nibbles(U8 v) { return {v & 15, v >> 4}; }

// Byte `k` of each 32-bit lane, as a signed number, times 2^24.
NARROWFLOAT_INLINE F32 byte_to_float(U8 v, std::size_t k) {
  U32 top = k == 0 ? as<U32>(v) << 24 : as<U32>(v) << (24 - 8 * k) & 0xff000000;
  if (has_byte_shuffle && (k == 1 || k == 2)) {
    const U32 first_bytes = lane_indices<U32>() % 4 * 4;
    top = as<U32>(
        shuffle_bytes(v, as<U8>((first_bytes + static_cast<std::uint32_t>(k)) << 24 | 0x808080)));
  }
  return __builtin_convertvector(as<I32>(top), F32);
}

// One signed byte of memory for each lane, as vector `v` of four. Times 2^24 in 128-bit vectors,
// where the bytes are taken lane by lane.
NARROWFLOAT_INLINE F32 load_signed_bytes(const char* from, std::size_t v) {
#if NARROWFLOAT_VECTOR_BYTES == 64
  return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(load<__m128i>(from + 16 * v)));
#elif NARROWFLOAT_VECTOR_BYTES == 32
  return _mm256_cvtepi32_ps(
      _mm256_cvtepi8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(from + 8 * v))));
#else
  return byte_to_float(load<U8>(from), v);
#endif
}

// One float16 of memory for each lane.
NARROWFLOAT_INLINE F32 load_half_vector(const std::uint16_t* from) {
#if NARROWFLOAT_VECTOR_BYTES == 64
  return _mm512_cvtph_ps(load<__m256i>(from));
#elif NARROWFLOAT_VECTOR_BYTES == 32
  return _mm256_cvtph_ps(load<__m128i>(from));
#elif defined(NARROWFLOAT_IS_NEON)
  return as<F32>(vcvt_f32_f16(load<float16x4_t>(from)));
#else
  return load_half(from).low;  // declared only
#endif
}

// The first or the last four 16-bit words of each group, each under 16 bits of ones.
template <std::size_t half>
NARROWFLOAT_INLINE U32 widen_under_ones(U16 v) {
  return [v]<std::size_t... i>(std::index_sequence<i...>) __attribute__((always_inline)) {
    return as<U32>(__builtin_shufflevector(
        v, ~U16{}, (i / 8 * 8 + half * 4 + i % 8 / 2 + i % 2 * sizeof...(i))...));
  }(std::make_index_sequence<lanes<std::uint16_t>>{});
}

// Stops the compiler from loading a vector again for each use, which two load ports cannot feed.
// Only uses with the same keys share the register.
NARROWFLOAT_INLINE F32 kept_in_register(F32 v, [[maybe_unused]] std::size_t key = 0,
                                        [[maybe_unused]] std::size_t second_key = 0) {
#ifdef __x86_64__
  asm("" : "+v"(v) : "ri"(key), "ri"(second_key));
#endif
  return v;
}

// Cuts a vector into `parts` equal parts, and fills part p with `value_of(p)`.
template <std::size_t parts, std::size_t first = 0, std::size_t count = parts, class Get>
NARROWFLOAT_INLINE F32 spread(Get value_of) {
  if constexpr (count == 1) {
    return splat<F32>(value_of(first));
  } else {
    constexpr std::size_t half = count / 2;
    constexpr int edge = (first + half) * lanes<float> / parts;
    const F32 low = kept_in_register(spread<parts, first, half>(value_of));
    const F32 high = kept_in_register(spread<parts, first + half, half>(value_of));
#if NARROWFLOAT_VECTOR_BYTES == 64
    return _mm512_mask_blend_ps(0xffff << edge & 0xffff, low, high);
#elif NARROWFLOAT_VECTOR_BYTES == 32
    return _mm256_blend_ps(low, high, 0xff << edge & 0xff);
#else
    return lane_indices<I32>() < edge ? low : high;
#endif
  }
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
