// narrowfloat::bf16, f16 and the other value types, with their place in the standard library.
#pragma once

#include <functional>
#include <limits>
#include <ostream>

#include "integers.hpp"
#include "scalar.hpp"

namespace narrowfloat {

template <class Char, class Traits, std::size_t row>
std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& stream,
                                             Float<row> value) {
  return stream << static_cast<double>(value);
}

}  // namespace narrowfloat

template <std::size_t row>
struct std::hash<narrowfloat::Integer<row>> {
  constexpr std::size_t operator()(narrowfloat::Integer<row> value) const noexcept {
    return value.bits();
  }
};

// All that does not depend on the width is as for a byte.
template <std::size_t row>
class std::numeric_limits<narrowfloat::Integer<row>>
    : public std::numeric_limits<std::conditional_t<narrowfloat::integer_formats[row].is_signed,
                                                    std::int8_t, std::uint8_t>> {
  using T = narrowfloat::Integer<row>;

 public:
  static constexpr bool is_modulo = true;
  static constexpr int digits = T::format.bits - T::format.is_signed;
  static constexpr int digits10 = T::format.max() >= 9;

  static constexpr T min() noexcept { return T(T::format.min()); }
  static constexpr T lowest() noexcept { return min(); }
  static constexpr T max() noexcept { return T(T::format.max()); }
};

template <std::size_t row>
struct std::hash<narrowfloat::Float<row>> {
  // The two zeros are equal, so they hash alike.
  constexpr std::size_t operator()(narrowfloat::Float<row> value) const noexcept {
    return static_cast<double>(value) == 0 ? 0 : value.bits();
  }
};

template <std::size_t row>
class std::numeric_limits<narrowfloat::Float<row>> {
  using T = narrowfloat::Float<row>;
  static constexpr narrowfloat::Format format = T::format;

  static constexpr T coded(std::uint32_t code) {
    return T::from_bits(static_cast<typename T::Code>(code));
  }

  static constexpr int floor_log10(double value) {
    int exponent = 0;
    for (; value >= 10; value /= 10) ++exponent;
    for (; value < 1; value *= 10) --exponent;
    return exponent;
  }

 public:
  static constexpr bool is_specialized = true;
  static constexpr bool is_signed = format.is_signed();
  static constexpr bool is_integer = false, is_exact = false, is_bounded = true, is_modulo = false;
  static constexpr bool traps = false, has_denorm_loss = false;
  static constexpr bool has_infinity = format.has_infinity();
  static constexpr bool has_quiet_NaN = format.has_nan();
  static constexpr bool has_signaling_NaN =
      format.nan == narrowfloat::Nan::ieee && format.mantissa_bits > 1;
  static constexpr bool tinyness_before = format.subnormals == narrowfloat::Subnormals::flushed;
  static constexpr bool is_iec559 = format.behaves_like(narrowfloat::format_named("float16"));
  static constexpr float_denorm_style has_denorm =
      format.subnormals == narrowfloat::Subnormals::gradual && format.mantissa_bits > 0
          ? denorm_present
          : denorm_absent;
  static constexpr float_round_style round_style = round_to_nearest;

  static constexpr int radix = 2;
  static constexpr int digits = format.mantissa_bits + 1;
  static constexpr int digits10 = floor_log10(1 << format.mantissa_bits);
  static constexpr int max_digits10 = floor_log10(1 << digits) + 2;
  static constexpr int min_exponent = format.min_exponent() + 1;
  static constexpr int max_exponent = format.max_exponent() + 1;
  static constexpr int min_exponent10 = -floor_log10(1 / T::codec.smallest_normal());
  static constexpr int max_exponent10 = floor_log10(T::codec.largest());

  static constexpr T min() noexcept { return T(T::codec.smallest_normal()); }
  static constexpr T max() noexcept { return coded(format.max_code()); }
  static constexpr T lowest() noexcept {
    return coded(is_signed ? format.sign_mask() | format.max_code() : 0);
  }
  static constexpr T denorm_min() noexcept {
    return has_denorm == denorm_present ? coded(1) : min();
  }
  static constexpr T epsilon() noexcept { return T(1.0 / (1 << format.mantissa_bits)); }
  static constexpr T round_error() noexcept { return T(0.5); }
  static constexpr T infinity() noexcept { return coded(has_infinity ? format.max_code() + 1 : 0); }
  static constexpr T quiet_NaN() noexcept { return coded(format.nan_code()); }
  static constexpr T signaling_NaN() noexcept {
    return has_signaling_NaN ? coded(format.max_code() + 2) : quiet_NaN();
  }
};
