// What describes a floating-point format, and the limits that follow from it.
#pragma once

#include <cstdint>

namespace narrowfloat {

enum class Sign : std::uint8_t { sign_bit, none };

// Infinity, where there is one, is the code after the largest finite value.
enum class Infinity : std::uint8_t { present, none };

enum class Nan : std::uint8_t {
  ieee,           // the top exponent with any mantissa but zero
  all_ones,       // every exponent and mantissa bit set
  negative_zero,  // the sign bit alone
  none,
};

enum class Subnormals : std::uint8_t {
  gradual,
  flushed,  // results below the smallest normal become zero; the codes still read at their value
  none,     // exponent zero is an ordinary binade, so there is no zero either
};

// Where rounding to nearest sends a value halfway between two codes.
enum class Ties : std::uint8_t { to_even, away };

// What converting a NaN to the format keeps of it.
enum class FromNan : std::uint8_t {
  sign,              // a quiet NaN of its sign; a zero of its sign if the format has no NaN
  sign_and_payload,  // as np.float16 does
  opposite_sign,     // a zero of the other sign, as ml_dtypes' formats without NaN give
};

struct Format {
  const char* name;
  int exponent_bits;
  int mantissa_bits;
  int bias;
  Sign sign = Sign::sign_bit;
  Infinity infinity = Infinity::present;
  Nan nan = Nan::ieee;
  Subnormals subnormals = Subnormals::gradual;
  Ties ties = Ties::to_even;
  FromNan from_nan = FromNan::sign;

  constexpr bool is_signed() const { return sign == Sign::sign_bit; }
  constexpr bool has_infinity() const { return infinity == Infinity::present; }
  constexpr bool has_nan() const { return nan != Nan::none; }
  constexpr bool has_zero() const { return subnormals != Subnormals::none; }
  constexpr bool has_negative_zero() const {
    return is_signed() && has_zero() && nan != Nan::negative_zero;
  }

  constexpr int bits() const { return exponent_bits + mantissa_bits + is_signed(); }
  constexpr int bytes() const { return bits() > 8 ? 2 : 1; }

  constexpr std::uint32_t magnitude_mask() const {
    return (1u << (exponent_bits + mantissa_bits)) - 1;
  }
  constexpr std::uint32_t sign_mask() const { return is_signed() ? magnitude_mask() + 1 : 0; }
  constexpr std::uint32_t mantissa_mask() const { return (1u << mantissa_bits) - 1; }

  // The code of the largest finite value.
  constexpr std::uint32_t max_code() const {
    const std::uint32_t nans = nan == Nan::ieee ? mantissa_mask() : nan == Nan::all_ones;
    return magnitude_mask() - nans - has_infinity();
  }

  // The code of the usual NaN, or zero if there is none.
  constexpr std::uint32_t nan_code() const {
    if (nan == Nan::ieee) return magnitude_mask() - (mantissa_mask() >> 1);
    if (nan == Nan::all_ones) return magnitude_mask();
    return nan == Nan::negative_zero ? sign_mask() : 0;
  }

  // The exponents of the smallest normal and of the largest finite value.
  constexpr int min_exponent() const { return has_zero() - bias; }
  constexpr int max_exponent() const {
    return static_cast<int>(max_code() >> mantissa_bits) - bias;
  }

  // The same format, but with results below the smallest normal kept.
  constexpr Format unflushed() const {
    Format other = *this;
    if (subnormals == Subnormals::flushed) other.subnormals = Subnormals::gradual;
    return other;
  }

  // Whether the same codes stand for the same values; rounding rules may still differ.
  constexpr bool reads_like(const Format& other) const {
    return exponent_bits == other.exponent_bits && mantissa_bits == other.mantissa_bits &&
           bias == other.bias && sign == other.sign && infinity == other.infinity &&
           nan == other.nan && has_zero() == other.has_zero();
  }

  // Whether the two differ in name at most.
  constexpr bool behaves_like(const Format& other) const {
    return reads_like(other) && subnormals == other.subnormals && ties == other.ties &&
           from_nan == other.from_nan;
  }
};

}  // namespace narrowfloat
