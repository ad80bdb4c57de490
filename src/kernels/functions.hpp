// The float64 definitions of operations that take more than one line.
#pragma once

#include <cmath>
#include <limits>
#include <narrowfloat/codec.hpp>
#include <numbers>

namespace narrowfloat::NARROWFLOAT_TARGET::functions {

inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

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

inline double fmod(double a, double b) {
  // The C library works a bit at a time. A remainder that lands in range is exact.
  const double size = std::abs(b), quotient = std::trunc(std::abs(a) / size);
  const double rest = std::fma(-quotient, size, std::abs(a));
  return quotient < 0x1p52 && rest >= 0 && rest < size ? std::copysign(rest, a) : std::fmod(a, b);
}

// Python's %: the result has the divisor's sign.
inline double remainder(double a, double b) {
  const double rest = fmod(a, b);
  const double wrapped = (rest < 0) != (b < 0) ? rest + b : rest;
  return rest == 0 ? std::copysign(0.0, b) : wrapped;
}

inline double floor_divide(double a, double b) {
  if (b == 0) return a / b;
  const double rest = fmod(a, b);
  const double whole = std::rint((a - rest) / b) - ((rest != 0) & ((rest < 0) != (b < 0)));
  return whole == 0 ? std::copysign(0.0, a / b) : whole;
}

// Narrow values cannot overflow when squared, but a Python scalar can.
inline double hypot(double a, double b) {
  const double larger = lane_max(std::abs(a), std::abs(b));
  const double scale = larger > 0x1p500 ? 0x1p-600 : larger < 0x1p-500 ? 0x1p600 : 1;
  const double x = a * scale, y = b * scale;
  const double length = std::sqrt(x * x + y * y) / scale;
  return (std::abs(a) == infinity) | (std::abs(b) == infinity) ? infinity : length;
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
  return (field == 0) | (field == 0x7ff) ? 0 : field - 1022;
}

inline double fraction(double x) {
  return std::copysign(std::abs(x) == infinity ? 0 : x - std::trunc(x), x);
}

// The gap between neighbouring values in the binade of `magnitude`.
inline double quantum(const Codec& codec, double magnitude) {
  using C = Carrier<std::uint64_t>;
  const auto binade = std::bit_cast<std::uint64_t>(lane_max(magnitude, codec.smallest_normal()));
  return std::bit_cast<double>(binade & C::infinity) *
         std::bit_cast<double>(C::power_of_two(-codec.format.mantissa_bits));
}

// A step past the largest value overflows when it is rounded; one past the smallest value of a
// format without a zero rounds back to it.
inline double nextafter(const Codec& codec, double x, double toward) {
  const double size = std::abs(x);
  const bool outward = (x == 0) | ((toward > x) == (x > 0));
  const bool flushes = codec.format.subnormals == Subnormals::flushed;
  double next = outward ? size + quantum(codec, size) : size - quantum(codec, size * (1 - 0x1p-30));
  next = flushes & outward ? lane_max(next, codec.smallest_normal()) : next;
  next = size > codec.largest() ? codec.largest() : next;
  next = std::copysign(next, x == 0 ? toward : x);
  return (x != x) | (toward != toward) ? nan : x == toward ? toward : next;
}

// The distance to the next value away from zero, as `nextafter` would give it.
inline double spacing(const Codec& codec, double x) {
  if (!std::isfinite(x)) return nan;
  const double at_edge = codec.overflow_code == codec.max_code ? 0 : infinity;
  return std::copysign(std::abs(x) == codec.largest() ? at_edge : quantum(codec, std::abs(x)), x);
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET::functions
