// Kernels that take an operation from codes to codes in one pass.
#pragma once

#include <utility>

#include "kernels/coder.hpp"
#include "kernels/kernels.hpp"
#include "kernels/order.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// Streams `body(out, inputs...)` over an operation's operands.
template <std::size_t count, class In, class Out, std::size_t inputs, class Body>
NARROWFLOAT_INLINE void stream_operands(char* const* operands, std::size_t n, Body body) {
  [&]<std::size_t... i>(std::index_sequence<i...>) NARROWFLOAT_BODY {
    const auto indexed = [&](std::size_t, Out* out, auto*... in)
                             NARROWFLOAT_BODY { body(out, in...); };
    stream<count>(n, indexed, reinterpret_cast<Out*>(operands[inputs]),
                  reinterpret_cast<const In*>(operands[i])...);
  }(std::make_index_sequence<inputs>{});
}

// Decode, one float32 operation, round.
template <class Function, std::size_t inputs, class Coder>
Flags arithmetic_kernel(const Codec& codec, char* const* operands, std::size_t n) {
  using Code = typename Coder::Code;
  const Coder coder{codec};
  Flags flags = 0;
  stream_operands<step, Code, Code, inputs>(
      operands, n, [&](Code* out, auto*... in) NARROWFLOAT_BODY {
        const Floats values[] = {coder.decode(load_codes(in))...};
        const Floats a = values[0], b = values[inputs - 1];
        Floats result;
        if constexpr (inputs == 1) {
          result = on_both(Function{}, a);
        } else {
          result = on_both(Function{}, a, b);
        }
        store_codes(out, encode_result(coder, result, a, b, flags));
      });
  return flags;
}

// Rounding to float32 first changes no result of + - * / or sqrt if it has 2p + 2 bits.
inline bool float32_rounds_once(const Codec& codec) {
  return codec.float32_carries && codec.format.has_zero() && codec.format.mantissa_bits <= 10;
}

template <class Function, std::size_t inputs>
CodeKernel arithmetic_shortcut(const Codec& codec) {
  // One byte has so few values that a table is faster.
  if (!float32_rounds_once(codec) || (inputs == 1 && codec.format.bytes() == 1)) return nullptr;
  return with_coder_type(codec, []<class Coder>(std::type_identity<Coder>) -> CodeKernel {
    return arithmetic_kernel<Function, inputs, Coder>;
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
  const Codes<V> codes(codec);
  const auto apply = [&](auto*... in) NARROWFLOAT_BODY { return Rule{}(codes, load<V>(in)...); };
  if constexpr (is_predicate && sizeof(Code) == 2) {
    stream_operands<vector_bytes, Code, std::uint8_t, inputs>(
        operands, n, [&](std::uint8_t* out, auto*... in) NARROWFLOAT_BODY {
          store(out, narrow(apply(in...), apply((in + lanes<Code>)...)));
        });
  } else {
    const V used = is_predicate ? ~V{} : codes.magnitude_mask | codes.sign_mask;
    stream_operands<lanes<Code>, Code, Code, inputs>(
        operands, n,
        [&](Code* out, auto*... in) NARROWFLOAT_BODY { store(out, apply(in...) & used); });
  }
  return 0;
}

template <class Rule, std::size_t inputs, bool is_predicate = false>
CodeKernel rule_shortcut(const Codec& codec) {
  return with_code_type(codec, []<class Code>(Code) -> CodeKernel {
    return rule_kernel<Rule, inputs, is_predicate, Code>;
  });
}

// For rules that change the sign bit alone, which needs every magnitude to have both signs.
template <class Rule, std::size_t inputs>
CodeKernel sign_shortcut(const Codec& codec) {
  return codec.format.has_negative_zero() ? rule_shortcut<Rule, inputs>(codec) : nullptr;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
