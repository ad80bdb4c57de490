// Short routes from codes to float32: for bfloat16, and for formats described at run time.
#pragma once

#include <narrowfloat/codec.hpp>

#include "kernels/stream.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

using Floats = Pair<F32>;
using Float32 = Carrier<std::uint32_t>;
using Float64 = Carrier<std::uint64_t>;

// A bfloat16 code is the upper half of the float32 that has the same value.
NARROWFLOAT_INLINE Floats decode_bfloat16(U16 codes) {
  const Pair<U32> bits = widen_upper(codes);
  return {as<F32>(bits.low), as<F32>(bits.high)};
}

// Gives the even elements in `low` and the odd ones in `high`, which needs no shuffle.
NARROWFLOAT_INLINE Floats decode_bfloat16_pairs(U32 pairs) {
  return {as<F32>(pairs << 16), as<F32>(pairs & 0xffff0000)};
}

// The fields of a small format, moved to where IEEE half has them, give its value up to a power of
// two.
class HalfDecoder {
 public:
  static bool serves(const Codec& codec) {
    const Format& format = codec.format;
    return has_half_conversion && format.exponent_bits <= 5 && format.mantissa_bits <= 10 &&
           format.has_zero() && codec.float32_carries && format.bias >= 15 - Float32::bias;
  }

  NARROWFLOAT_INLINE explicit HalfDecoder(const Codec& codec) {
    const Format& format = codec.format;
    const int spare = 10 - format.mantissa_bits;
    sign_to_top_ = 15 - format.exponent_bits - format.mantissa_bits;
    exponent_gap_ = 5 - format.exponent_bits;
    mask_ = codec.magnitude_mask << spare | (format.is_signed() ? 0x8000 : 0);
    largest_ = lane_min(codec.max_code << spare, 0x7bffu);
    nan_ = format.nan == Nan::negative_zero ? 0x8000 : 0;
    scale_ = std::bit_cast<float>(Float32::power_of_two(15 - format.bias));
  }

  NARROWFLOAT_INLINE Floats decode(U16 codes, NeedsFallback& fallback) const {
    const U16 half = as<U16>(as<I16>(codes << sign_to_top_) >> exponent_gap_) & splat<U16>(mask_);
    fallback.if_greater(half == splat<U16>(nan_) ? half : half & 0x7fff, splat<U16>(largest_));
    const Floats values = from_half(half);
    return {values.low * scale_, values.high * scale_};
  }

 private:
  int sign_to_top_, exponent_gap_;
  std::uint32_t mask_, largest_, nan_;
  float scale_;
};

// Any format: the fields, moved to where float32 has them, with the exponent rebased.
class FieldDecoder {
 public:
  NARROWFLOAT_INLINE explicit FieldDecoder(const Codec& codec) {
    const Format& format = codec.format;
    magnitude_mask_ = codec.magnitude_mask, sign_mask_ = codec.sign_mask;
    nan_ = format.nan == Nan::negative_zero ? codec.sign_mask : 0;
    shift_ = Float32::mantissa_bits - format.mantissa_bits;
    rebase_ = Float32::power_of_two(-format.bias);
    const bool has_own_subnormals = format.has_zero() && format.bias < Float32::bias;
    smallest_normal_ =
        has_own_subnormals ? std::bit_cast<float>(Float32::power_of_two(codec.min_exponent)) : 0;
    // Codes below float32's normal range need the fallback, unless they are its own subnormals.
    first_ = codec.float32_carries
                 ? 0
                 : static_cast<std::uint32_t>(format.bias - 126) << format.mantissa_bits;
    if (first_ > codec.max_code) first_ = 1, magnitude_mask_ = nan_ = 0;
    count_ = magnitude_mask_ == 0 ? 0 : codec.max_code - first_;
  }

  NARROWFLOAT_INLINE Floats decode(U16 codes, NeedsFallback& fallback) const {
    const U16 sizes = codes & splat<U16>(magnitude_mask_), signs = codes & splat<U16>(sign_mask_);
    const U16 whole = sizes | signs;
    fallback.if_greater((whole == splat<U16>(nan_) ? whole : sizes) - splat<U16>(first_),
                        splat<U16>(count_));
    const auto half = [&](U32 size, U32 sign) NARROWFLOAT_BODY {
      // Read as normal, a subnormal code gives v; its value is 2v less the smallest normal, which
      // for every other code is more than v.
      const F32 v = as<F32>((size << shift_) + rebase_);
      return as<F32>(as<U32>(lane_min(v, (v - smallest_normal_) + v)) | sign);
    };
    const Pair<U32> size = widen(sizes), sign = widen_upper(lane_min(signs, splat<U16>(1)) << 15);
    return {half(size.low, sign.low), half(size.high, sign.high)};
  }

 private:
  std::uint32_t magnitude_mask_, sign_mask_, nan_, rebase_, first_, count_;
  int shift_;
  float smallest_normal_;
};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
