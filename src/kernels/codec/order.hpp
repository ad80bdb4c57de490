// The order of a format's values, read from the codes without decoding them.
#pragma once

#include <narrowfloat/codec.hpp>

namespace narrowfloat {

// `V` is uint32_t, or a vector with one code in each lane.
template <class V>
class Order {
 public:
  // Keys start at `lowest`, and rise with the value or, if `descending`, against it. A format
  // with a NaN leaves at least one key unused.
  NARROWFLOAT_INLINE explicit Order(const Codec& codec, bool descending = false,
                                    unsigned lowest = 0) {
    const Format& format = codec.format;
    const std::uint32_t last_number = codec.max_code + format.has_infinity();
    const std::uint32_t middle = lowest + (format.is_signed() || descending ? last_number : 0);
    magnitude_mask_ = splat<V>(codec.magnitude_mask);
    sign_mask_ = splat<V>(codec.sign_mask);
    rising_sign_ = splat<V>(!descending ? 0 : format.is_signed() ? codec.sign_mask : 1);
    falling_origin_ = splat<V>(middle);
    // Without a zero, the smallest magnitudes of the two signs must not tie.
    rising_origin_ = splat<V>(middle + (format.is_signed() && !format.has_zero()));

    const bool by_sign = format.nan == Nan::negative_zero;
    nan_mask_ = splat<V>(codec.magnitude_mask | (by_sign ? codec.sign_mask : 0));
    first_nan_ = splat<V>(by_sign ? codec.sign_mask : last_number + 1);
    nan_count_ = splat<V>(by_sign ? 1 : codec.magnitude_mask - last_number);
  }

  // Both zeros have one key. That of a NaN means nothing.
  NARROWFLOAT_INLINE V key(V code) const {
    const V magnitude = code & magnitude_mask_;
    return (code & sign_mask_) == rising_sign_ ? rising_origin_ + magnitude
                                               : falling_origin_ - magnitude;
  }

  NARROWFLOAT_INLINE auto is_nan(V code) const {
    return (code & nan_mask_) - first_nan_ < nan_count_;
  }

 private:
  V magnitude_mask_, sign_mask_, rising_sign_, rising_origin_, falling_origin_;
  V nan_mask_, first_nan_, nan_count_;
};

}  // namespace narrowfloat
