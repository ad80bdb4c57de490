// The flags that an infinite or NaN result raises, judged from the values alone, so that they are
// the same on every processor and C library.
#pragma once

#include <narrowfloat/codec.hpp>

namespace narrowfloat {

// All arguments are float32 or float64 bit patterns. A finite result gives no flag here.
template <class Bits, class... Rest>
NARROWFLOAT_INLINE constexpr Bits nonfinite_flags(const Format& format, Bits result, Bits first,
                                                  Rest... rest) {
  using C = Carrier<Bits>;
  Bits largest = first & C::magnitude, smallest = largest;
  ((largest = lane_max(largest, rest & C::magnitude)), ...);
  ((smallest = lane_min(smallest, rest & C::magnitude)), ...);

  const Bits none{}, invalid = splat<Bits>(flag::invalid), overflow = splat<Bits>(flag::overflow);
  // Functions of one argument have their poles within [-1, 1]; the others where an operand is 0.
  const Lane<Bits> last_pole = sizeof...(rest) == 0 ? C::power_of_two(0) : 0;
  const Bits from_finite = smallest <= last_pole ? splat<Bits>(flag::divide_by_zero) : overflow;
  const Bits if_infinite =
      largest < C::infinity ? from_finite : (format.has_infinity() ? none : overflow);
  const Bits if_nan = largest <= C::infinity ? invalid : (format.has_nan() ? none : invalid);

  const Bits magnitude = result & C::magnitude;
  return magnitude > C::infinity ? if_nan : (magnitude == C::infinity ? if_infinite : none);
}

}  // namespace narrowfloat
