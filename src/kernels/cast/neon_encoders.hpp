// Rounding to nearest on NEON, which has a shift that rounds. The class is the encoding half of a
// fast codec.
#pragma once

#include "kernels/codec/fast_codec.hpp"

#ifdef NARROWFLOAT_IS_NEON

namespace narrowfloat::NARROWFLOAT_TARGET {

// For signed formats of one byte. It works on bfloat16 codes whose last bit is sticky.
class ByteEncoder {
 public:
  using Code = std::uint8_t;

  static bool serves(const Codec& codec) {
    const Format& format = codec.format;
    // Within this range float32's subnormals round to zero, and `encode` can make its shifts.
    const bool is_moderate = codec.min_exponent >= -100 && format.max_exponent() <= 100;
    return is_moderate && rounds_in_words(codec) && format.is_signed() && format.has_zero() &&
           format.subnormals == Subnormals::gradual && format.ties != Ties::away &&
           codec.max_code > format.mantissa_mask();
  }

  NARROWFLOAT_INLINE explicit ByteEncoder(const Codec& codec, RoundingOptions options = {}) {
    const int normal_field = codec.min_exponent + Float32::bias;
    const int dropped = 7 - codec.format.mantissa_bits;
    normal_ = splat<U16>(normal_field << 7);
    farthest_ = splat<U16>(normal_field + dropped);
    largest_ = splat<U16>((codec.max_code << dropped) + ((normal_field - 1) << 7));
    last_served_ = options.saturate ? splat<U16>(Carrier<U16>::infinity) : largest_;
    sign_ = splat<U16>(codec.sign_mask);
    least_signed_ = splat<U16>(codec.format.nan == Nan::negative_zero);
  }

  template <Rounding rounding = Rounding::nearest_even, bool may_saturate = false>
  NARROWFLOAT_INLINE U16 encode(Floats values, NeedsFallback& fallback,
                                Pair<U32> = {U32{}, U32{}}) const {
    static_assert(rounding == Rounding::nearest_even);
    const U16 words = sticky_bfloat16(values);
    U16 size = words & 0x7fff;
    fallback.if_greater(size, last_served_);
    if constexpr (may_saturate) size = lane_min(size, largest_);
    const U16 field = lane_min(size & 0x7f80, normal_);
    // A negative count shifts right. Only its low byte is read, so a count below -128 shifts far to
    // the left, which gives zero too.
    const auto count = as<int16x8_t>((field >> 7) - farthest_);
    // One less than `aligned` in Rounder::magnitude. The rounding shift takes a tie up, so an odd
    // code gets that one back.
    const U16 lowered = size - field + 0x7f;
    const U16 odd = as<U16>(vshlq_u16(as<uint16x8_t>(lowered), count)) & 1;
    const U16 code = as<U16>(vrshlq_u16(as<uint16x8_t>(lowered + odd), count));
    return code | (as<U16>((as<I16>(words) < 0) & (code >= least_signed_)) & sign_);
  }

 private:
  U16 normal_, farthest_, largest_, last_served_, sign_;
  U16 least_signed_;  // keeps the sign off a zero where that code is NaN
};

}  // namespace narrowfloat::NARROWFLOAT_TARGET

#endif
