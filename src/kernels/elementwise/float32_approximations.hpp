// Short float32 polynomials that outrun a table of 65,536 results.
//
// Each is within a few units in float32's last place on its domain. A vector is declined, and left
// to the table, if an input is outside the domain or a result is too near a tie to be sure of. The
// run time tries every input against the table before it trusts one.
#pragma once

#include <numbers>

#include "kernels/codec/fast_codec.hpp"
#include "kernels/elementwise/lookup.hpp"
#include "kernels/elementwise/two_speeds.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace float32_approximations {

// Coefficients from the highest power down. Those below are minimax fits.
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
NARROWFLOAT_INLINE F32 sine_near(F32 x, F32 half_turns, U32 odd) {
  // The first part is below pi, so that a negative zero keeps its sign through both steps.
  F32 r = multiply_add(half_turns, splat<F32>(-0x1.921fb4p1f), x);
  r = multiply_add(half_turns, splat<F32>(-0x1.4442d2p-23f), r);
  const F32 ratio =
      polynomial(r * r, 2.60387113e-06f, -0.000198087814f, 0.00833305569f, -0.166666592f, 1.0f);
  return as<F32>(as<U32>(r) ^ odd << 31) * ratio;
}

struct Domain {
  double smallest, largest;  // of the magnitude
  bool negatives = true;
  // Results within this many float32 steps of a tie are declined: the least that matches the table.
  int tie_margin = 0;
};

struct Exp {
  static constexpr Domain domain{0, 87};
  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    // exp(x) is 2^n * exp(r), with r at most ln(2) / 2 in size.
    const Nearest n = nearest(x, std::numbers::log2e_v<float>);
    const F32 r = multiply_add(n.value, splat<F32>(-std::numbers::ln2_v<float>), x);
    const F32 small =
        polynomial(r, 0.00833807198f, 0.0418725673f, 0.16666831f, 0.499994026f, 1.0f, 1.0f);
    return as<F32>(as<U32>(small) + (n.low_bits << 23));
  }
};

template <int base>  // zero for e
struct Logarithm {
  static constexpr Domain domain{0x1p-126, 0x1p127, false, base == 10 ? 1 : 0};
  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    // x is 2^n * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    constexpr std::uint32_t root_half = 0x3f3504f3;
    constexpr double of_e = base == 2 ? std::numbers::log2e : base == 10 ? std::numbers::log10e : 1;
    constexpr auto factor = static_cast<float>(of_e);
    const U32 offset = as<U32>(x) - root_half;
    const F32 n = __builtin_convertvector(as<I32>(offset) >> 23, F32);
    const F32 f = as<F32>((offset & 0x7fffff) + root_half) - 1;
    const F32 ratio =
        polynomial(f, -0.10082382f * factor, 0.161805076f * factor, -0.172432262f * factor,
                   0.199068825f * factor, -0.249712284f * factor, 0.333347149f * factor,
                   -0.500003234f * factor, factor);
    return multiply_add(f, ratio, n * static_cast<float>(std::numbers::ln2 * of_e));
  }
};

struct Sin {
  static constexpr Domain domain{0, 4096};
  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    const Nearest n = nearest(x, std::numbers::inv_pi_v<float>);
    return sine_near(x, n.value, n.low_bits);
  }
};

struct Cos {
  static constexpr Domain domain{0, 4096};
  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    const Nearest n = nearest(x + std::numbers::pi_v<float> / 2, std::numbers::inv_pi_v<float>);
    return sine_near(x, n.value - 0.5f, n.low_bits);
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

struct Rsqrt {
  static constexpr Domain domain{0x1p-126, 0x1p127, false};
  NARROWFLOAT_INLINE F32 operator()(F32 x) const { return 1 / square_root(x); }
};

}  // namespace float32_approximations

template <class Function, class FastCodec>
Flags approximate(const std::uint32_t* table, const void* codes, void* to, std::size_t n) {
  static constexpr Codec codec{
      format_named(std::is_same_v<FastCodec, HalfFastCodec> ? "float16" : "bfloat16")};
  const auto fast = [](NeedsFallback& fallback, std::size_t, std::uint16_t* out,
                       const std::uint16_t* in) NARROWFLOAT_BODY {
    constexpr float32_approximations::Domain domain = Function::domain;
    constexpr auto first = codec.from_double(domain.smallest, {Rounding::up}).code;
    constexpr auto last = codec.from_double(domain.largest, {Rounding::down}).code;
    const U16 sizes = load<U16>(in) & splat<U16>(domain.negatives ? 0x7fff : 0xffff);
    fallback.if_greater(sizes - splat<U16>(first), splat<U16>(last - first));

    const FastCodec fast_codec(codec);
    const Floats values = on_both(Function{}, fast_codec.decode(in, fallback));
    // The bits that rounding drops, moved to the top: a tie is 0x8000.
    constexpr int kept = codec.format.mantissa_bits - 7, margin = domain.tie_margin << kept;
    const U16 dropped = narrow_lower(as<U32>(values.low), as<U32>(values.high)) << kept;
    fallback.if_greater(dropped + splat<U16>(0x7fff - margin), splat<U16>(0xfffe - 2 * margin));
    const U16 rounded = fast_codec.encode(values, fallback);
    return storing_codes(out, rounded);
  };
  Flags flags = 0;
  const auto careful = [&](std::size_t count, std::uint16_t* out, const std::uint16_t* in) {
    flags |= look_up_words(table, in, out, count);
  };
  auto* const out = static_cast<std::uint16_t*>(to);
  const auto* const in = static_cast<const std::uint16_t*>(codes);
  if (n >= step) {
    stream_at_two_speeds(n, fast, careful, out, in);
  } else {
    // The run time tries one input at a time, which must reach the polynomial and not the table.
    const auto slow = [&](std::size_t, auto*... at) { careful(step, at...); };
    stream<step>(n, fast, slow, out, in);
  }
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
