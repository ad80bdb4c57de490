// Rounding to nearest on AVX2 in 16-bit lanes, of which a vector holds twice as many as floats.
// Each class is the encoding half of a fast codec.
#pragma once

#include "kernels/codec/fast_codec.hpp"
#include "simd/words.hpp"

#if defined(__AVX2__) && NARROWFLOAT_VECTOR_BYTES == 32
#define NARROWFLOAT_HAS_AVX2_ENCODERS

namespace narrowfloat::NARROWFLOAT_TARGET {

// The lower and upper halves of each lane, in the order that `swap_middle` puts right.
NARROWFLOAT_INLINE Pair<U16> split_lanes(Pair<F32> values) {
  const __m256i by_half = _mm256_broadcastsi128_si256(
      _mm_setr_epi8(0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15));
  const __m256i a = _mm256_shuffle_epi8(raw(values.low), by_half);
  const __m256i b = _mm256_shuffle_epi8(raw(values.high), by_half);
  return {as<U16>(_mm256_unpacklo_epi64(a, b)), as<U16>(_mm256_unpackhi_epi64(a, b))};
}

NARROWFLOAT_INLINE U16 is_nonzero(U16 v) {
  return as<U16>(_mm256_min_epu16(raw(v), _mm256_set1_epi16(1)));
}

class NearestBfloat16Encoder {
 public:
  using Code = std::uint16_t;
  explicit NearestBfloat16Encoder(const Codec&) {}

  NARROWFLOAT_INLINE U16 encode(Floats values, NeedsFallback& fallback) const {
    const auto [dropped, kept] = split_lanes(values);
    const U16 codes = round_to_even(kept, dropped);
    // The sum drops the sign, and stays large for a NaN that rounding has carried over to zero.
    fallback.if_greater(kept + codes, splat<U16>(0x7f7f << 1));
    return as<U16>(swap_middle(raw(codes)));
  }

  // A double is | top: sign, exponent, 4 bits | next: 16 bits | tail: 32 bits |.
  NARROWFLOAT_INLINE U16 encode(const double* from, NeedsFallback& fallback) const {
    const Floats a = load_pair<F32>(from), b = load_pair<F32>(from + step / 2);
    const auto [next, top] = split_lanes(
        {_mm256_shuffle_ps(a.low, a.high, 0xdd), _mm256_shuffle_ps(b.low, b.high, 0xdd)});
    // The pack saturates, so a tail that is not zero stays so.
    const U16 tail = as<U16>(_mm256_packs_epi32(raw(_mm256_shuffle_ps(a.low, a.high, 0x88)),
                                                raw(_mm256_shuffle_ps(b.low, b.high, 0x88))));
    constexpr std::uint16_t rebase = (Float64::bias - Float32::bias) << 4;
    const U16 size = top & 0x7fff, rebased = excess(size, splat<U16>(rebase));
    // Serves zero, and the normal values that lie too low to overflow.
    fallback.if_greater(splat<U16>(rebase + 15), (size | is_nonzero(next | tail)) - 1);
    fallback.if_greater(rebased, splat<U16>(0xfee));
    const U16 kept = (top ^ size) | rebased << 3 | next >> 13;
    const U16 codes = round_to_even(kept, next << 3 | is_nonzero(tail));
    return as<U16>(_mm256_permutevar8x32_epi32(raw(codes), raw(U32{0, 4, 1, 5, 2, 6, 3, 7})));
  }
};

// For signed formats of one byte. AVX2 cannot shift each 16-bit lane by its own count, so this
// multiplies by a power of two from a table.
class ByteEncoder {
 public:
  using Code = std::uint8_t;

  static bool serves(const Codec& codec) {
    const Format& format = codec.format;
    return rounds_in_words(codec) && format.is_signed() && format.has_zero() &&
           format.subnormals == Subnormals::gradual && format.ties != Ties::away &&
           codec.min_exponent > binades - Float32::bias && format.max_exponent() <= Float32::bias &&
           codec.max_code > format.mantissa_mask();
  }

  NARROWFLOAT_INLINE explicit ByteEncoder(const Codec& codec) {
    const Format& format = codec.format;
    const int normal_field = codec.min_exponent + Float32::bias;
    // Byte `binades` holds a normal value's factor, and each byte before it half of the next.
    const U64 powers{0x4020100804020100, 0x80, 0x4020100804020100, 0x80};
    const int lost = 6 - format.mantissa_bits;
    factors_ = as<U8>(as<U16>(powers) >> lost) & splat<U8>(0xff >> lost);
    normal_ = splat<U16>(normal_field << 7);
    negligible_ = splat<U16>((normal_field - binades) << 7);
    largest_ = splat<U16>((codec.max_code << (lost + 1)) + ((normal_field - 1) << 7));
    sign_ = splat<U16>(codec.sign_mask << 8);
    last_unsigned_ = splat<I16>(format.nan == Nan::negative_zero ? 0xff : -1);
  }

  // From bfloat16 codes.
  NARROWFLOAT_INLINE U16 encode(U16 words, NeedsFallback& fallback) const {
    return round(words, fallback) >> 8;
  }

  NARROWFLOAT_INLINE U16 encode(Floats values, NeedsFallback& fallback) const {
    const auto [dropped, kept] = split_lanes(values);
    return as<U16>(swap_middle(raw(encode(kept | is_nonzero(dropped), fallback))));
  }

 private:
  // A value this many binades below the smallest normal one rounds to zero.
  static constexpr int binades = 8;

  // Leaves each code in the upper byte of its lane. `aligned` is as in Rounder::magnitude, and the
  // factor moves its dropped bits to the top of the lower byte.
  NARROWFLOAT_INLINE U16 round(U16 words, NeedsFallback& fallback) const {
    const U16 size = words & 0x7fff;
    fallback.if_greater(size, largest_);
    const U16 field = as<U16>(_mm256_min_epu16(raw(words & 0x7f80), raw(normal_)));
    const U16 aligned = size - field + 0x80;
    const U16 index = excess(field, negligible_) >> 7;
    const U16 fixed = aligned * as<U16>(_mm256_shuffle_epi8(raw(factors_), raw(index)));
    const U16 rounded = fixed + 0x7f + (fixed >> 8 & 1);
    return rounded |
           (as<U16>((as<I16>(words) >> 15) & (as<I16>(rounded) > last_unsigned_)) & sign_);
  }

  U8 factors_;
  U16 normal_, negligible_, largest_, sign_;
  I16 last_unsigned_;  // keeps the sign off a zero where that code is NaN
};

}  // namespace narrowfloat::NARROWFLOAT_TARGET

#endif
