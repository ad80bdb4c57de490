// bfloat16 in every rounding mode: the upper half of a float32, plus a carry from the lower half.
#pragma once

#include "kernels/codec/fast_codec.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// The encoding half of a fast codec.
class Bfloat16Encoder {
 public:
  using Code = std::uint16_t;

  static bool serves(const Codec& codec, RoundingOptions options) {
    return codec.format.behaves_like(format_named("bfloat16")) && !options.flush_subnormals;
  }

  Bfloat16Encoder(const Codec&, RoundingOptions options)
      : last_served_(options.saturate ? largest + 1 : largest) {}

  template <Rounding rounding, bool may_saturate>
  NARROWFLOAT_INLINE U16 encode(Floats values, NeedsFallback& fallback, Pair<U32> random) const {
    using enum Rounding;
    const U32 low = as<U32>(values.low), high = as<U32>(values.high);
    const U16 kept = narrow_upper(low, high), dropped = narrow_lower(low, high);
    const U16 inexact = lane_min(dropped, splat<U16>(1));
    fallback.if_greater((kept + kept) | inexact, splat<U16>(last_served_ << 1));

    U16 code = kept;
    if constexpr (rounding == nearest_even)
      code = (dropped | (kept & 1)) > 0x8000 ? kept + 1 : kept;
    if constexpr (rounding == nearest_away) code += dropped >> 15;
    if constexpr (rounding == up) code += inexact & ~(kept >> 15);
    if constexpr (rounding == down) code += inexact & kept >> 15;
    if constexpr (rounding == odd) code |= inexact;
    if constexpr (rounding == stochastic)
      code = dropped > ~narrow_upper(random.low, random.high) ? kept + 1 : kept;
    if constexpr (may_saturate) {
      // The unsigned minimum limits the negative values, and the signed one the positive.
      code = lane_min(code, splat<U16>(0x8000 | largest));
      code = as<U16>(lane_min(as<I16>(code), splat<I16>(largest)));
    }
    return code;
  }

 private:
  static constexpr Code largest = 0x7f7f;
  Code last_served_;
};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
