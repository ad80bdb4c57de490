// Branch-free float64 versions of the costly functions of two arguments, which compilers vectorise.
//
// Each is within 2^-40 of the truth, or gives NaN to say that it does not know. The definition is
// asked about those elements, and about any that are too near a tie.
#pragma once

#include "kernels/elementwise/definitions.hpp"
#include "kernels/stream.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET::float64_approximations {

using definitions::all_hold, definitions::infinity, definitions::nan;
using Bits = Carrier<std::uint64_t>;

// The sum of x^k * coefficient(first + k * stride), for k below `terms`. Splitting it into its even
// and odd terms, and so on, gives short chains of operations that run side by side.
template <int terms, int first = 0, int stride = 1, class Coefficient>
NARROWFLOAT_INLINE double series(double x, Coefficient coefficient) {
  if constexpr (terms == 1) {
    constexpr double value = Coefficient{}(first);
    return value;
  } else {
    return series<(terms + 1) / 2, first, 2 * stride>(x * x, coefficient) +
           x * series<terms / 2, first + stride, 2 * stride>(x * x, coefficient);
  }
}

// atanh(s) / s as a series in s^2; atan(s) / s is the same in -s^2.
inline constexpr auto odd_reciprocal = [](int k) { return 1.0 / (2 * k + 1); };

inline constexpr auto reciprocal_factorial = [](int k) {
  double term = 1;
  for (; k > 1; --k) term /= k;
  return term;
};

// For positive, normal x.
NARROWFLOAT_INLINE double log(double x) {
  constexpr std::uint64_t root_half = 0x3fe6a09e667f3bcd, fraction = (Bits::one << 52) - 1;
  const std::uint64_t offset =
      std::bit_cast<std::uint64_t>(x) + (Bits::power_of_two(0) - root_half);
  // The exponent field, set in the low bits of 2^52, converts without a 64-bit conversion.
  const double n = std::bit_cast<double>(offset >> 52 | Bits::power_of_two(52)) - (0x1p52 + 1023);
  const double m = std::bit_cast<double>((offset & fraction) + root_half), s = (m - 1) / (m + 1);
  return n * std::numbers::ln2 + 2 * s * series<9>(s * s, odd_reciprocal);
}

// Beyond every narrow range, the result is merely beyond it too.
NARROWFLOAT_INLINE double exp(double x) {
  x = lane_min(200.0, lane_max(-200.0, x));
  const double shifted = x * std::numbers::log2e + 0x1.8p52;
  const double small =
      series<12>(x - (shifted - 0x1.8p52) * std::numbers::ln2, reciprocal_factorial);
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(small) +
                               (std::bit_cast<std::uint64_t>(shifted) << 52));
}

NARROWFLOAT_INLINE bool is_ordinary(double x) {
  return all_hold(std::abs(x) > 0x1p-500, std::abs(x) < 0x1p500);
}

NARROWFLOAT_INLINE double power(double x, double y) {
  const double exponent = y * log(std::abs(x)), half = y / 2;
  const double sign = x > 0 ? 1 : std::rint(y) != y ? nan : std::rint(half) == half ? 1 : -1;
  // float64's own underflow, to a zero that some formats lack, is left to the definition.
  return all_hold(is_ordinary(x), std::abs(exponent) < 700) ? sign * exp(exponent) : nan;
}

template <int base>  // 2, or 0 for e
NARROWFLOAT_INLINE double logaddexp(double a, double b) {
  constexpr double ln_base = base == 2 ? std::numbers::ln2 : 1;
  const double gap = std::abs(a - b),
               sum = lane_max(a, b) + log(1 + exp(-gap * ln_base)) * (1 / ln_base);
  return all_hold(gap < infinity, std::abs(sum) > 0x1p-8) ? sum : nan;  // near zero, digits cancel
}

NARROWFLOAT_INLINE double arctan2(double y, double x) {
  constexpr double pi = std::numbers::pi;
  const double small = lane_min(std::abs(y), std::abs(x)),
               large = lane_max(std::abs(y), std::abs(x));
  const bool turned = small > large * (std::numbers::sqrt2 - 1);
  const double t = (turned ? small - large : small) / (turned ? small + large : large);
  double angle = t * series<17>(-t * t, odd_reciprocal) + (turned ? pi / 4 : 0);
  angle = std::abs(y) > std::abs(x) ? pi / 2 - angle : angle;
  return all_hold(is_ordinary(x), is_ordinary(y)) ? std::copysign(x < 0 ? pi - angle : angle, y)
                                                  : nan;
}

// Exact where it answers: the C library's works a bit at a time.
NARROWFLOAT_INLINE double fmod(double a, double b) {
  const double size = std::abs(b), quotient = std::trunc(std::abs(a) / size);
  const double rest = std::fma(-quotient, size, std::abs(a));
  return all_hold(quotient < 0x1p52, rest >= 0, rest < size) ? std::copysign(rest, a) : nan;
}

NARROWFLOAT_INLINE double remainder(double a, double b) {
  return definitions::remainder_from(fmod(a, b), b);
}
NARROWFLOAT_INLINE double floor_divide(double a, double b) {
  return definitions::quotient_from(fmod(a, b), a, b);
}

// Whether an error of 2^-38 could change how `approximation` rounds.
NARROWFLOAT_INLINE bool may_round_either_way(const definitions::Limits& limits,
                                             double approximation) {
  // Dividing by a power of two: the reciprocal's exponent field is the complement of its own.
  const auto unit =
      std::bit_cast<std::uint64_t>(definitions::quantum(limits, std::abs(approximation)));
  const double steps =
      std::abs(approximation) * std::bit_cast<double>(2 * Bits::power_of_two(0) - unit);
  const double from_tie = std::abs(steps - std::floor(steps) - 0.5);
  const double from_flush = std::abs(std::abs(approximation) - limits.least_step_from_zero);
  return !(from_tie > 0x1p-21) | (from_flush < limits.least_step_from_zero * 0x1p-38);
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET::float64_approximations
