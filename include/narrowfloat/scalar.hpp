// A value type for each format, over the codec that Python uses.
#pragma once

#include <bit>
#include <compare>
#include <concepts>
#include <cstddef>

#include "codec.hpp"
#include "formats.hpp"

namespace narrowfloat {

// Trivially copyable, and the size of its code. Making one is explicit and rounds once; it converts
// to float implicitly and exactly, so arithmetic with other types happens in those.
template <std::size_t row>
class Float {
 public:
  static constexpr Format format = formats[row];
  static constexpr Codec codec{format};
  using Code = std::conditional_t<format.bytes() == 1, std::uint8_t, std::uint16_t>;

  Float() = default;

  // Stochastic rounding takes its odds from `random`, which should be uniform.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  constexpr explicit Float(Number value, RoundingOptions options = {}, std::uint64_t random = 0) {
    if constexpr (std::same_as<Number, float> && codec.float32_carries) {
      code_ = static_cast<Code>(codec
                                    .encode(std::bit_cast<std::uint32_t>(value), options,
                                            static_cast<std::uint32_t>(random >> 32))
                                    .code);
    } else {
      code_ = static_cast<Code>(
          codec.encode(std::bit_cast<std::uint64_t>(sticky_double(value)), options, random).code);
    }
  }

  template <std::size_t other>
  constexpr explicit Float(Float<other> value, RoundingOptions options = {},
                           std::uint64_t random = 0)
      : Float(static_cast<double>(value), options, random) {}

  template <class Value>
  constexpr Float(Value value, Rounding rounding) : Float(value, RoundingOptions{rounding}) {}

  static constexpr Float from_bits(Code code) { return std::bit_cast<Float>(code); }
  constexpr Code bits() const {
    return static_cast<Code>(code_ & (codec.sign_mask | codec.magnitude_mask));
  }

  constexpr operator float() const {
    if constexpr (codec.float32_carries) return codec.decode<float>(std::uint32_t{code_});
    return static_cast<float>(wide());
  }
  constexpr explicit operator double() const { return wide(); }

  friend constexpr Float operator+(Float a, Float b) { return result(a.wide() + b.wide()); }
  friend constexpr Float operator-(Float a, Float b) { return result(a.wide() - b.wide()); }
  friend constexpr Float operator*(Float a, Float b) { return result(a.wide() * b.wide()); }
  friend constexpr Float operator/(Float a, Float b) { return result(a.wide() / b.wide()); }
  constexpr Float& operator+=(Float other) { return *this = *this + other; }
  constexpr Float& operator-=(Float other) { return *this = *this - other; }
  constexpr Float& operator*=(Float other) { return *this = *this * other; }
  constexpr Float& operator/=(Float other) { return *this = *this / other; }

  constexpr Float operator+() const { return *this; }
  constexpr Float operator-() const {
    return format.has_negative_zero() ? from_bits(static_cast<Code>(bits() ^ codec.sign_mask))
                                      : result(-wide());
  }

  friend constexpr bool operator==(Float a, Float b) { return a.wide() == b.wide(); }
  friend constexpr std::partial_ordering operator<=>(Float a, Float b) {
    return a.wide() <=> b.wide();
  }

  friend constexpr bool signbit(Float x) { return (x.code_ & codec.sign_mask) != 0; }
  friend constexpr bool isnan(Float x) { return x.size_bits() > Carrier<std::uint64_t>::infinity; }
  friend constexpr bool isinf(Float x) { return x.size_bits() == Carrier<std::uint64_t>::infinity; }
  friend constexpr bool isfinite(Float x) {
    return x.size_bits() < Carrier<std::uint64_t>::infinity;
  }
  friend constexpr Float abs(Float x) { return signbit(x) ? -x : x; }

 private:
  // Every narrow value is a normal double, and so safe from flush-to-zero.
  constexpr double wide() const { return codec.to_double(code_); }

  constexpr std::uint64_t size_bits() const {
    return std::bit_cast<std::uint64_t>(wide()) & Carrier<std::uint64_t>::magnitude;
  }

  static constexpr Float result(double exact) {
    return from_bits(static_cast<Code>(codec.from_result(exact).code));
  }

  Code code_;
};

using bfloat16 = Float<row_named("bfloat16")>;
using float16 = Float<row_named("float16")>;
using float16_ftz = Float<row_named("float16_ftz")>;
using float16_ahp = Float<row_named("float16_ahp")>;
using float8_e3m4 = Float<row_named("float8_e3m4")>;
using float8_e4m3 = Float<row_named("float8_e4m3")>;
using float8_e5m2 = Float<row_named("float8_e5m2")>;
using float8_e4m3fn = Float<row_named("float8_e4m3fn")>;
using float8_e4m3fnuz = Float<row_named("float8_e4m3fnuz")>;
using float8_e4m3b11fnuz = Float<row_named("float8_e4m3b11fnuz")>;
using float8_e5m2fnuz = Float<row_named("float8_e5m2fnuz")>;
using float8_e5m3fnu = Float<row_named("float8_e5m3fnu")>;
using float8_e8m0fnu = Float<row_named("float8_e8m0fnu")>;
using float6_e2m3fn = Float<row_named("float6_e2m3fn")>;
using float6_e3m2fn = Float<row_named("float6_e3m2fn")>;
using float4_e2m1fn = Float<row_named("float4_e2m1fn")>;
using float4_e3m0fn = Float<row_named("float4_e3m0fn")>;

using bf16 = bfloat16;
using f16 = float16;

}  // namespace narrowfloat
