// Single-pass kernels that decode, do one float32 operation and round: + - * / and sqrt.
#pragma once

#include "kernels/cast/avx2_encoders.hpp"
#include "kernels/codec/fast_codec.hpp"
#include "kernels/elementwise/interface.hpp"
#include "kernels/elementwise/single_pass.hpp"
#include "kernels/elementwise/two_speeds.hpp"
#include "kernels/elementwise/word_codecs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// An input is fixed if it is a single element, as the 2 in `x * 2`. The templates below take its
// position, 0 or 1, or else this.
inline constexpr int none_fixed = -1;

struct Add {
  NARROWFLOAT_INLINE auto operator()(auto a, auto b) const { return a + b; }
};
struct Subtract {
  NARROWFLOAT_INLINE auto operator()(auto a, auto b) const { return a - b; }
};

// One step of an operation. Its operands decide which flags an infinite or NaN result raises.
struct Computed {
  Floats result, a, b;
};

// `Function` on the decoded values of the inputs that vary. A fixed input is decoded only once.
template <class Function, std::size_t inputs, int fixed>
struct Computation {
  F32 fixed_value{};

  NARROWFLOAT_INLINE Computed operator()(Floats a, Floats b) const {
    return {on_both(Function{}, a, b), a, b};
  }

  NARROWFLOAT_INLINE Computed operator()(Floats varying) const {
    if constexpr (inputs == 1) {
      return {on_both(Function{}, varying), varying, varying};
    } else {
      const Floats constant{fixed_value, fixed_value};
      return fixed == 0 ? (*this)(constant, varying) : (*this)(varying, constant);
    }
  }
};

// For two inputs that vary, in any format.
template <class Function, class FastCodec, class Encoder = FastCodec>
Flags arithmetic_kernel(const Codec& codec, char* const* operands, std::size_t n) {
  using Code = typename FastCodec::Code;
  const FastCodec fast_codec(codec);
  const Encoder encoder(codec);
  const Computation<Function, 2, none_fixed> compute;

  // A step of ordinary values, which raise no flag.
  const auto fast = [fast_codec, encoder, compute](NeedsFallback& fallback, std::size_t, Code* out,
                                                   auto*... in) NARROWFLOAT_BODY {
    const Floats result = compute(fast_codec.decode(in, fallback)...).result;
    return storing_codes(out, encoder.encode(result, fallback));
  };

  // Any other step. It uses the full codec only for the operands or the result that need it.
  Flags flags = 0;
  const auto slow = [&](std::size_t, Code* out, auto*... in) {
    const auto [result, a, b] = compute(decode(fast_codec, codec, in)...);
    NeedsFallback fallback;
    const U16 rounded = encoder.encode(result, fallback);
    store_codes(out, fallback ? encode_result_fully(codec, result, a, b, flags) : rounded);
  };

  if constexpr (sizeof(Code) == 2 &&
                (std::is_same_v<Function, Add> || std::is_same_v<Function, Subtract>)) {
    if (SumCodec::serves(codec)) {
      const auto sum = [sums = SumCodec(codec), compute](NeedsFallback& fallback, std::size_t,
                                                         Code* out, auto*... in) NARROWFLOAT_BODY {
        return storing_codes(out, sums.encode(compute(sums.decode(in, fallback)...).result));
      };
      stream_operands<step, Code, Code, 2, 2>(operands, n, sum, slow);
      return flags;
    }
  }
  stream_operands<step, Code, Code, 2, steps_together<FastCodec>>(operands, n, fast, slow);
  return flags;
}

// The same for bfloat16 and float16, which need the full codec only to raise a flag.
template <class Function, std::size_t inputs, class Words, int fixed>
Flags word_arithmetic_kernel(const Codec& codec, char* const* operands, std::size_t n) {
  using Code = std::uint16_t;
  static constexpr Code largest = Words::codec.max_code, infinity = largest + 1;
  Computation<Function, inputs, fixed> compute;
  Code finite_or_fixed = largest;
  if constexpr (fixed != none_fixed) {
    const Code code = load<Code>(operands[fixed]);
    compute.fixed_value = splat<F32>(Words::codec.to_double(code));
    finite_or_fixed = lane_max<Code>(largest, code & 0x7fff);
  }

  const auto finite = [compute](NeedsFallback& fallback, std::size_t, Code* out,
                                auto*... in) NARROWFLOAT_BODY {
    return Words::storing_finite(out, compute(Words::decode(in)...).result, fallback);
  };

  Flags flags = 0;
  const auto flagging = [&](std::size_t, Code* out, auto*... in) {
    const auto [result, a, b] = compute(decode_fully(codec, load_codes(in))...);
    store_codes(out, encode_result_fully(codec, result, a, b, flags));
  };

  // In the order finite, infinite, NaN, only a result that is beyond every operand raises a flag.
  const auto careful = [&](std::size_t count, Code* to, auto*... from) {
    const Code nan_rank = flags & flag::invalid ? 0 : infinity + 1;  // once is enough
    const auto quiet = [=](NeedsFallback& fallback, std::size_t, Code* out,
                           auto*... in) NARROWFLOAT_BODY {
      const U16 codes = Words::encode(compute(Words::decode(in)...).result), sizes = codes & 0x7fff;
      U16 furthest = splat<U16>(finite_or_fixed);
      ((furthest = lane_max(furthest, load_codes(in) & 0x7fff)), ...);
      const auto is_nan = as<I16>(sizes) > std::int16_t{infinity};
      fallback.if_greater(is_nan ? splat<U16>(nan_rank) : sizes, furthest);
      return storing_codes(out, is_nan ? splat<U16>(Words::codec.nan_code) : codes);
    };
    stream<step, 2>(count, quiet, flagging, to, from...);
  };

  const auto input = [=](std::size_t k) { return reinterpret_cast<const Code*>(operands[k]); };
  auto* const out = reinterpret_cast<Code*>(operands[inputs]);
  if constexpr (inputs == 2 && fixed == none_fixed) {
    stream_at_two_speeds<2>(n, finite, careful, out, input(0), input(1));
  } else {
    stream_at_two_speeds<2>(n, finite, careful, out, input(fixed == 0));
  }
  return flags;
}

// Rounding to float32 first changes no result of + - * / or sqrt, if float32's 24 bits are at least
// 2p + 2, where p is the format's precision.
inline bool float32_rounds_once(const Codec& codec) {
  return codec.float32_carries && codec.format.has_zero() && codec.format.mantissa_bits <= 10;
}

// The kernel for this format, or null if it would be wrong or slower than a table.
template <class Function, std::size_t inputs, int fixed = none_fixed>
CodeKernel arithmetic_kernel_for(const Codec& codec) {
  if (!float32_rounds_once(codec)) return nullptr;
  return with_fast_codec(codec, [&]<class FastCodec>(std::type_identity<FastCodec>) -> CodeKernel {
    // With one input that varies, only a dedicated codec is faster than a table of all results.
    constexpr bool has_varying_input = inputs == 2 || fixed == none_fixed;
    if constexpr (is_dedicated<FastCodec> && has_varying_input) {
      return word_arithmetic_kernel<Function, inputs, WordCodec<FastCodec>, fixed>;
    } else if constexpr (inputs == 2 && fixed == none_fixed) {
#ifdef NARROWFLOAT_HAS_AVX2_ENCODERS
      if constexpr (sizeof(typename FastCodec::Code) == 1) {
        if (ByteEncoder::serves(codec)) return arithmetic_kernel<Function, FastCodec, ByteEncoder>;
      }
#endif
      return arithmetic_kernel<Function, FastCodec>;
    }
    return nullptr;
  });
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
