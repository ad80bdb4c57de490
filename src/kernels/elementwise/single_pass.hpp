// Kernels that take an operation from codes to codes in one pass.
#pragma once

#include <utility>

#include "kernels/codec/fast_codec.hpp"
#include "kernels/codec/order.hpp"
#include "kernels/elementwise/interface.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// `stream` over an operation's operands.
template <std::size_t count, class In, class Out, std::size_t inputs, std::size_t together = 1,
          class Fast, class Slow>
NARROWFLOAT_INLINE void stream_operands(char* const* operands, std::size_t n, const Fast& fast,
                                        const Slow& slow) {
  [&]<std::size_t... i>(std::index_sequence<i...>) NARROWFLOAT_BODY {
    stream<count, together>(n, fast, slow, reinterpret_cast<Out*>(operands[inputs]),
                            reinterpret_cast<const In*>(operands[i])...);
  }(std::make_index_sequence<inputs>{});
}

// Decode, one float32 operation, round. The input numbered `fixed`, if any, is a single element.
template <class Function, std::size_t inputs, class FastCodec, int fixed>
Flags arithmetic_kernel(const Codec& codec, char* const* operands, std::size_t n) {
  using Code = typename FastCodec::Code;
  F32 constant{};
  if (fixed >= 0) constant = decode_fully(codec, splat<U16>(load<Code>(operands[fixed]))).low;
  // `use` gets the result and the two operands, which may be one and the same.
  const auto operate = [constant](auto use, Floats first, auto... second) NARROWFLOAT_BODY {
    Floats last = first;
    ((last = second), ...);
    const Floats a = fixed == 0 ? Floats{constant, constant} : first;
    const Floats b = fixed == 1 ? Floats{constant, constant} : last;
    if constexpr (inputs == 1)
      return use(on_both(Function{}, a), a, a);
    else
      return use(on_both(Function{}, a, b), a, b);
  };

  const FastCodec fast_codec(codec);
  const auto fast = [fast_codec, operate](NeedsFallback& fallback, std::size_t, Code* out,
                                          auto*... in) NARROWFLOAT_BODY {
    const auto round = [&](Floats result, Floats, Floats)
                           NARROWFLOAT_BODY { return fast_codec.encode(result, fallback); };
    const U16 rounded = operate(round, fast_codec.decode(in, fallback)...);
    return storing_codes(out, rounded);
  };
  Flags flags = 0;
  const auto slow = [&](std::size_t, Code* out, auto*... in) {
    const auto round = [&](Floats result, Floats a, Floats b) {
      NeedsFallback fallback;
      const U16 rounded = fast_codec.encode(result, fallback);
      return fallback ? encode_result_fully(codec, result, a, b, flags) : rounded;
    };
    store_codes(out, operate(round, decode(fast_codec, codec, in)...));
  };
  char* const varying[] = {operands[fixed == 0], operands[2 * (fixed >= 0)]};
  stream_operands<step, Code, Code, inputs - (fixed >= 0), steps_together<FastCodec>>(
      fixed >= 0 ? varying : operands, n, fast, slow);
  return flags;
}

// Rounding to float32 first changes no result of + - * / or sqrt if it has 2p + 2 bits.
inline bool float32_rounds_once(const Codec& codec) {
  return codec.float32_carries && codec.format.has_zero() && codec.format.mantissa_bits <= 10;
}

template <class Function, std::size_t inputs, int fixed = -1>
CodeKernel arithmetic_kernel_for(const Codec& codec) {
  if (!float32_rounds_once(codec)) return nullptr;
  return with_fast_codec(codec, []<class FastCodec>(std::type_identity<FastCodec>) -> CodeKernel {
    // Only the fast codecs of a few instructions beat a table on one input, or notice a fixed one.
    if constexpr (is_dedicated<FastCodec> ? inputs == 2 || fixed < 0 : inputs == 2 && fixed < 0) {
      return arithmetic_kernel<Function, inputs, FastCodec, fixed>;
    }
    return nullptr;
  });
}

// What a rule on codes may ask of the format, with a code in each lane of `V`.
template <class V>
struct Codes : Order<V> {
  V magnitude_mask, sign_mask, max_code;
  bool has_infinity, has_zero;

  NARROWFLOAT_INLINE explicit Codes(const Codec& codec)
      : Order<V>(codec),
        magnitude_mask(splat<V>(codec.magnitude_mask)),
        sign_mask(splat<V>(codec.sign_mask)),
        max_code(splat<V>(codec.max_code)),
        has_infinity(codec.format.has_infinity()),
        has_zero(codec.format.has_zero()) {}

  NARROWFLOAT_INLINE static V truth(bool value) { return splat<V>(value); }
};

// `Rule` maps (codes, inputs...) to codes or, for a predicate, to 0 and 1.
template <class Rule, std::size_t inputs, bool is_predicate, class Code>
Flags rule_kernel(const Codec& codec, char* const* operands, std::size_t n) {
  using V = Vector<Code>;
  using Out = std::conditional_t<is_predicate, std::uint8_t, Code>;
  const auto body = [codes = Codes<V>(codec)](NeedsFallback&, std::size_t, Out* out,
                                              auto*... in) NARROWFLOAT_BODY {
    const V first = Rule{}(codes, load<V>(in)...);
    if constexpr (sizeof(Out) < sizeof(Code)) {
      return storing(out, narrow(first, Rule{}(codes, load<V>(in + lanes<Code>)...)));
    } else {
      return storing(out, is_predicate ? first : first & (codes.magnitude_mask | codes.sign_mask));
    }
  };
  stream_operands<lanes<Out>, Code, Out, inputs>(operands, n, body, never);
  return 0;
}

template <class Rule, std::size_t inputs, bool is_predicate = false>
CodeKernel rule_kernel_for(const Codec& codec) {
  return with_code_type(codec, []<class Code>(Code) -> CodeKernel {
    return rule_kernel<Rule, inputs, is_predicate, Code>;
  });
}

// Where the code of negative zero is the NaN, neither that code nor zero has another sign.
template <class Rule>
struct SparingZeroAndNan {
  template <class V, class... Others>
  NARROWFLOAT_INLINE V operator()(const Codes<V>& codes, V x, Others... others) const {
    return (x & codes.magnitude_mask) == 0 ? x : Rule{}(codes, x, others...);
  }
};

// For rules that change the sign bit alone. An unsigned format is served only by those that never
// need the negative sign.
template <class Rule, std::size_t inputs, bool keeps_positives>
CodeKernel sign_kernel_for(const Codec& codec) {
  if (codec.format.nan == Nan::negative_zero)
    return rule_kernel_for<SparingZeroAndNan<Rule>, inputs>(codec);
  return codec.format.is_signed() || keeps_positives ? rule_kernel_for<Rule, inputs>(codec)
                                                     : nullptr;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
