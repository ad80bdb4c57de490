// The float64 definitions of operations that take more than one line.
#pragma once

#include <cmath>
#include <limits>
#include <narrowfloat/codec.hpp>
#include <numbers>

namespace narrowfloat::NARROWFLOAT_TARGET::definitions {

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

// && and || without their branches, which would stop a loop from vectorising.
NARROWFLOAT_INLINE bool all_hold(auto... conditions) { return (conditions & ...); }
NARROWFLOAT_INLINE bool any_holds(auto... conditions) { return (conditions | ...); }

inline double sigmoid(double x) {
  const double small = std::exp(-std::abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

// x * gate(x), for a gate that rises from 0 to 1 and is 1/2 at zero.
inline double gated(double x, double gate) {
  if (x == -infinity) return -0.0;
  // Near zero the result is just above x / 2, which may be a tie; float64 would lose the excess.
  if (x != 0 && gate == 0.5) return sticky_double(x / 2, 1);
  return x * gate;
}

inline double gelu(double x) { return gated(x, std::erfc(-x / std::numbers::sqrt2) / 2); }
inline double silu(double x) { return gated(x, sigmoid(x)); }

inline double fma(double a, double b, double c) { return std::fma(a, b, c); }

// Python's % and //, from the remainder that has the dividend's sign.
inline double remainder_from(double rest, double b) {
  const double wrapped = rest * std::copysign(1.0, b) < 0 ? rest + b : rest;
  return rest == 0 ? std::copysign(0.0, b) : wrapped;
}

inline double quotient_from(double rest, double a, double b) {
  const double whole = std::rint((a - rest) / b) - (rest * std::copysign(1.0, b) < 0 ? 1.0 : 0.0);
  return whole == 0 ? std::copysign(0.0, a) * std::copysign(1.0, b) : whole;
}

inline double remainder(double a, double b) { return remainder_from(std::fmod(a, b), b); }
inline double floor_divide(double a, double b) {
  return b == 0 ? a / b : quotient_from(std::fmod(a, b), a, b);
}

// Narrow values cannot overflow when squared, but a Python scalar can.
inline double hypot(double a, double b) {
  const double larger = lane_max(std::abs(a), std::abs(b));
  const double scale = larger > 0x1p500 ? 0x1p-600 : larger < 0x1p-500 ? 0x1p600 : 1;
  const double x = a * scale, y = b * scale;
  const double length = std::sqrt(x * x + y * y) / scale;
  return any_holds(std::abs(a) == infinity, std::abs(b) == infinity) ? infinity : length;
}

inline double logaddexp(double a, double b) {
  if (a == b) return a + std::numbers::ln2;
  return lane_max(a, b) + std::log1p(std::exp(-std::abs(a - b)));
}

inline double logaddexp2(double a, double b) {
  if (a == b) return a + 1;
  return lane_max(a, b) + std::log1p(std::exp2(-std::abs(a - b))) * std::numbers::log2e;
}

inline double ldexp(double x, double exponent) {
  // 2^400 takes any narrow value out of any narrow range, and no further than float64 goes.
  const auto power = static_cast<int>(lane_min(lane_max(exponent, -400.0), 400.0));
  return x * std::bit_cast<double>(Carrier<std::uint64_t>::power_of_two(power));
}

// Narrow values are never subnormal in float64, so the exponent field tells all.
inline double frexp_exponent(double x) {
  const auto field = static_cast<int>(std::bit_cast<std::uint64_t>(x) >> 52 & 0x7ff);
  return any_holds(field == 0, field == 0x7ff) ? 0 : field - 1022;
}

inline double fraction(double x) {
  return std::copysign(std::abs(x) == infinity ? 0 : x - std::trunc(x), x);
}

// What a definition may ask about the format, as plain numbers that vectorise.
struct Limits {
  double epsilon, smallest_normal, largest;
  double least_step_from_zero;  // the smallest normal, if the format flushes; else zero
  double step_past_largest;     // infinite, unless the format saturates

  explicit Limits(const Codec& codec)
      : epsilon(1.0 / (1 << codec.format.mantissa_bits)),
        smallest_normal(codec.smallest_normal()),
        largest(codec.largest()),
        least_step_from_zero(codec.format.subnormals == Subnormals::flushed ? smallest_normal : 0),
        step_past_largest(codec.overflow_code == codec.max_code ? 0 : infinity) {}
};

// The gap between neighbouring values in the binade of `magnitude`.
inline double quantum(const Limits& limits, double magnitude) {
  const auto bits = std::bit_cast<std::uint64_t>(lane_max(magnitude, limits.smallest_normal));
  return std::bit_cast<double>(bits & Carrier<std::uint64_t>::infinity) * limits.epsilon;
}

// A step past the largest value overflows when it is rounded; one past the smallest value of a
// format without a zero rounds back to it.
inline double nextafter(const Limits& limits, double x, double toward) {
  const double size = std::abs(x), sign = std::copysign(1.0, x == 0 ? toward : x);
  const double outward = lane_max(size + quantum(limits, size), limits.least_step_from_zero);
  const double inward = size - quantum(limits, size * (1 - 0x1p-30));
  double next = toward * sign > size ? outward : inward;
  next = size > limits.largest ? limits.largest : next;
  next = x == toward ? toward : std::copysign(next, sign);
  return std::isunordered(x, toward) ? nan : next;
}

// The distance to the next value away from zero, as `nextafter` would give it.
inline double spacing(const Limits& limits, double x) {
  if (!std::isfinite(x)) return nan;
  return std::copysign(
      std::abs(x) == limits.largest ? limits.step_past_largest : quantum(limits, std::abs(x)), x);
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET::definitions
