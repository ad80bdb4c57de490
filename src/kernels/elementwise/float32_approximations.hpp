// Short float32 polynomials that outrun a table of 65,536 results.
//
// Each is within a few units in float32's last place on its domain. A vector is declined, and left
// to the table, if an input is outside the domain or is one of the few that it would round wrongly.
// The run time tries every input against the table before it trusts one.
#pragma once

#include <array>
#include <numbers>

#include "kernels/codec/fast_codec.hpp"
#include "kernels/elementwise/lookup.hpp"
#include "kernels/elementwise/two_speeds.hpp"
#include "kernels/elementwise/word_codecs.hpp"
#include "simd/avx512_floats.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace float32_approximations {

// Coefficients from the highest power down. Those below are minimax fits, with their last bits
// moved until few inputs or none round wrongly.
template <class... Rest>
NARROWFLOAT_INLINE F32 polynomial(F32 x, float highest, Rest... rest) {
  F32 sum = splat<F32>(highest);
  ((sum = multiply_add(sum, x, splat<F32>(rest))), ...);
  return sum;
}

struct Nearest {
  F32 value;
  U32 low_bits;
};

// The integer nearest to x * scale: adding 1.5 * 2^23 pushes the fraction out.
NARROWFLOAT_INLINE Nearest nearest(F32 x, float scale) {
  const F32 shifted = multiply_add(x, splat<F32>(scale), splat<F32>(0x1.8p23f));
  return {shifted - 0x1.8p23f, as<U32>(shifted)};
}

// sin(x - half_turns * pi), negated where `odd` has its lowest bit set.
template <class... Coefficients>
NARROWFLOAT_INLINE F32 sine_near(F32 x, F32 half_turns, U32 odd, Coefficients... coefficients) {
  // The first part is below pi, so that a negative zero keeps its sign through both steps.
  F32 r = multiply_add(half_turns, splat<F32>(-0x1.921fb4p1f), x);
  r = multiply_add(half_turns, splat<F32>(-0x1.4442d2p-23f), r);
  return as<F32>(as<U32>(r) ^ odd << 31) * polynomial(r * r, coefficients..., 1.0f);
}

struct Domain {
  double smallest, largest;  // of the magnitude
  bool negatives = true;
  bool may_overflow = false;  // in float16
  // The magnitudes whose results lie so near a tie that the polynomial lands on its wrong side.
  double declined[3] = {};
};

struct Exp {
  static constexpr Domain domain{.smallest = 0,
                                 .largest = 87,
                                 .may_overflow = true,
                                 .declined = {0x1.de4p-8, 0x1.73cp-6, 0x1.b6p2}};
  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    // exp(x) is 2^n * exp(r), with r at most ln(2) / 2 in size.
    const Nearest n = nearest(x, std::numbers::log2e_v<float>);
    const F32 r = multiply_add(n.value, splat<F32>(-std::numbers::ln2_v<float>), x);
    const F32 small =
        polynomial(r, 0.00833807198f, 0.0418725673f, 0.16666831f, 0.499994026f, 1.0f, 1.0f);
    return as<F32>(as<U32>(small) + (n.low_bits << 23));
  }
};

struct Exp2 {
  static constexpr Domain domain{
      .smallest = 0, .largest = 125, .may_overflow = true, .declined = {0x1.714p-11}};
  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    const Nearest n = nearest(x, 1);
    const F32 small = polynomial(x - n.value, 0.00133543799f, 0.00966651645f, 0.055504363f,
                                 0.240223691f, 0.693147123f, 1.0f);
    return as<F32>(as<U32>(small) + (n.low_bits << 23));
  }
};

// For x from 1/2 to 2, by the series of 2 * atanh.
constexpr double natural_logarithm(double x) {
  const double z = (x - 1) / (x + 1);
  double sum = 0;
  for (int k = 35; k > 0; k -= 2) sum = sum * z * z + 2.0 / k;
  return z * sum;
}

// The significands are cut into 32 slices, each with a point c. Then x is 2^n * c * (1 + r) for a
// tiny r, and a cubic is enough for log(1 + r).
template <int base>  // zero for e
struct Logarithm {
  static constexpr Domain domain =
      base == 10 ? Domain{0x1p-126, 0x1p127, false, false, {0x1.e3cp-3, 0x1.f84p6, 0x1.674p13}}
                 : Domain{0x1p-126, 0x1p127, false};
  static constexpr double of_e = base == 2    ? std::numbers::log2e
                                 : base == 10 ? std::numbers::log10e
                                              : 1;

  struct Fit {
    float place_in_slice, cubic, quadratic, linear;
  };
  static constexpr Fit fit = base == 2 ? Fit{0.603359163f, 0.483369619f, -0.721309066f, 1.4426949f}
                             : base == 10
                                 ? Fit{0.525363982f, 0.15605855f, -0.217261732f, 0.434294552f}
                                 : Fit{0.603117466f, 0.335029006f, -0.500023425f, 0.99999994f};

  struct Points {
    float reciprocals[32], logarithms[32];
  };
  static constexpr Points points = [] {
    Points made{};
    for (int i = 0; i < 32; ++i) {
      // The two ends have exact points, so that nothing is lost where x is near 1.
      const double place = i == 0 ? 0 : i == 31 ? 1 : fit.place_in_slice;
      made.reciprocals[i] = static_cast<float>(32 / (32 + i + place));
      made.logarithms[i] = static_cast<float>(0 - natural_logarithm(made.reciprocals[i]) * of_e);
    }
    return made;
  }();

  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    const U32 slice = as<U32>(x) >> 18;
    const F32 r =
        multiply_add(significand_of(x), look_up_32(points.reciprocals, slice), splat<F32>(-1));
    const F32 of_point = multiply_add(exponent_of(x), splat<F32>(points.logarithms[31]),
                                      look_up_32(points.logarithms, slice));
    return multiply_add(r, polynomial(r, fit.cubic, fit.quadratic, fit.linear), of_point);
  }
};

struct Sin {
  static constexpr Domain domain{.smallest = 0, .largest = 4096, .declined = {0x1.accp-3}};
  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    const Nearest n = nearest(x, std::numbers::inv_pi_v<float>);
    return sine_near(x, n.value, n.low_bits, 2.60185152e-06f, -0.000198086462f, 0.00833306741f,
                     -0.166666627f);
  }
};

struct Cos {
  static constexpr Domain domain{0, 4096};
  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    const Nearest n = nearest(x + std::numbers::pi_v<float> / 2, std::numbers::inv_pi_v<float>);
    return sine_near(x, n.value - 0.5f, n.low_bits, 2.6032767e-06f, -0.000198088295f,
                     0.00833306275f, -0.166666582f);
  }
};

struct Tanh {
  static constexpr Domain domain{0, 0x1p127};
  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    // Beyond this, the result rounds to 1 in both formats.
    x = lane_max(lane_min(x, splat<F32>(4.6f)), splat<F32>(-4.6f));
    return x * polynomial(x * x, 5.46678195e-06f, 0.00255353087f, 0.12592395f, 1.0f) /
           polynomial(x * x, 0.000174535889f, 0.0223062957f, 0.459257105f, 1.0f);
  }
};

struct Cbrt {
  static constexpr Domain domain{0x1p-16, 65504};

  // The roots of the domain's 32 powers of two, by the low bits of their exponent fields.
  static constexpr auto roots = [] {
    std::array<float, 32> made{};
    double root = 1.5874010519681994 / 64;  // of 2^-16
    for (int exponent = -16; exponent < 16; ++exponent, root *= 1.2599210498948732)
      made[(exponent + 127) % 32] = static_cast<float>(root);
    return made;
  }();

  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    const U32 root = as<U32>(look_up_32(roots.data(), as<U32>(x) >> 23));
    return as<F32>(root | (as<U32>(x) & Float32::sign)) *
           polynomial(significand_of(x) - 1.5f, -0.00275327917f, 0.00516915601f, -0.00923922565f,
                      0.020857079f, -0.0565321371f, 0.254383206f, 1.14471436f);
  }
};

struct Degrees {
  static constexpr Domain domain{.smallest = 0, .largest = 0x1p127, .may_overflow = true};
  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    return x * static_cast<float>(180 / std::numbers::pi);
  }
};

struct Radians {
  static constexpr Domain domain{0, 0x1p127};
  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    return x * static_cast<float>(std::numbers::pi / 180);
  }
};

struct Rsqrt {
  static constexpr Domain domain{0x1p-126, 0x1p127, false};
  NARROWFLOAT_INLINE F32 operator()(F32 x) const { return 1 / square_root(x); }
};

}  // namespace float32_approximations

template <class Function, class FastCodec>
Flags approximate(const std::uint32_t* table, const void* codes, void* to, std::size_t n) {
  static constexpr Codec codec{
      format_named(std::is_same_v<FastCodec, HalfFastCodec> ? "float16" : "bfloat16")};
  // The declined codes, less those that this format lacks; the rest of the array is zero.
  static constexpr auto declined = [] {
    std::array<std::uint16_t, std::size(Function::domain.declined)> exact{};
    for (std::size_t k = 0; const double size : Function::domain.declined) {
      const auto code = static_cast<std::uint16_t>(codec.from_double(size).code);
      if (codec.to_double(code) == size) exact[k++] = code;
    }
    return exact;
  }();
  const auto fast = [fast_codec = FastCodec(codec)](NeedsFallback& fallback, std::size_t,
                                                    std::uint16_t* out,
                                                    const std::uint16_t* in) NARROWFLOAT_BODY {
    constexpr float32_approximations::Domain domain = Function::domain;
    constexpr auto first = codec.from_double(domain.smallest, {Rounding::up}).code;
    constexpr auto last = codec.from_double(domain.largest, {Rounding::down}).code;
    const U16 sizes = load<U16>(in) & splat<U16>(domain.negatives ? 0x7fff : 0xffff);
    U16 places = sizes - splat<U16>(first);
#pragma GCC unroll 3
    for (const std::uint16_t code : declined) {
      if (code != 0) places = sizes == code ? splat<U16>(0xffff) : places;
    }
    fallback.if_greater(places, splat<U16>(last - first));

    const Floats values = on_both(Function{}, fast_codec.decode(in, fallback));
    if constexpr (!std::is_same_v<FastCodec, HalfFastCodec>) {
      return storing_codes(out, fast_codec.encode(values, fallback));
    } else if constexpr (domain.may_overflow) {
      return WordCodec<FastCodec>::storing_finite(out, values, fallback);
    } else {
      return [=]() NARROWFLOAT_BODY { store_half(out, values); };
    }
  };
  Flags flags = 0;
  const auto careful = [&](std::size_t count, std::uint16_t* out, const std::uint16_t* in) {
    flags |= look_up_words(table, in, out, count);
  };
  stream_at_two_speeds<2>(n, fast, careful, static_cast<std::uint16_t*>(to),
                          static_cast<const std::uint16_t*>(codes));
  return flags;
}

template <class Function>
WordKernel approximation_for(const Codec& codec) {
  return with_fast_codec(codec, []<class FastCodec>(std::type_identity<FastCodec>) -> WordKernel {
    // With fewer lanes the table wins.
    if constexpr (vector_bytes >= 64 && is_dedicated<FastCodec>)
      return approximate<Function, FastCodec>;
    return nullptr;
  });
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
