// Single-pass kernels that never decode. A rule works on the bits of the codes: `negative` flips
// the sign bit, and `less` compares the codes' places in the format's order.
#pragma once

#include "kernels/codec/fast_codec.hpp"
#include "kernels/codec/order.hpp"
#include "kernels/elementwise/interface.hpp"
#include "kernels/elementwise/single_pass.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// What a rule on codes may ask of the format, with a code in each lane of `V`.
template <class V>
struct Codes : Order<V> {
  V magnitude_mask, sign_mask, max_code, nonzero_bits, lacks_zero;
  bool has_infinity;

  NARROWFLOAT_INLINE explicit Codes(const Codec& codec)
      : Order<V>(codec),
        magnitude_mask(splat<V>(codec.magnitude_mask)),
        sign_mask(splat<V>(codec.sign_mask)),
        max_code(splat<V>(codec.max_code)),
        nonzero_bits(codec.format.nan == Nan::negative_zero ? magnitude_mask | sign_mask
                                                            : magnitude_mask),
        lacks_zero(truth(!codec.format.has_zero())),
        has_infinity(codec.format.has_infinity()) {}

  NARROWFLOAT_INLINE static V truth(bool value) { return splat<V>(value); }
  NARROWFLOAT_INLINE V is_nonzero(V code) const {
    return lane_min((code & nonzero_bits) | lacks_zero, truth(true));
  }
  NARROWFLOAT_INLINE V unless_either_is_nan(V a, V b, V result, V otherwise) const {
    result = this->is_nan(a) ? otherwise : result;
    return this->is_nan(b) ? otherwise : result;
  }
};

// The same order in half the instructions, for the usual layout: the sign is the lane's top bit,
// there are two zeros, and any NaNs have the largest magnitudes.
template <class V>
struct SignedCodes {
  using Signed = Vector<std::make_signed_t<Lane<V>>>;
  static constexpr Lane<V> sign_mask = 1u << (8 * sizeof(Lane<V>) - 1),
                           magnitude_mask = sign_mask - 1;
  Signed last_number;

  static bool serves(const Codec& codec) {
    return codec.sign_mask == sign_mask && codec.format.has_negative_zero();
  }

  NARROWFLOAT_INLINE explicit SignedCodes(const Codec& codec)
      : last_number(splat<Signed>(codec.max_code + codec.format.has_infinity())) {}

  NARROWFLOAT_INLINE static V truth(bool value) { return splat<V>(value); }
  NARROWFLOAT_INLINE static Signed size(V code) { return as<Signed>(code & magnitude_mask); }
  NARROWFLOAT_INLINE static Signed key(V code) { return times_sign(size(code), as<Signed>(code)); }
  NARROWFLOAT_INLINE auto is_nan(V code) const { return size(code) > last_number; }
  NARROWFLOAT_INLINE V unless_either_is_nan(V a, V b, V result, V otherwise) const {
    return lane_max(size(a), size(b)) > last_number ? otherwise : result;
  }
};

// `Rule` maps (codes, inputs...) to codes or, for a predicate, to 0 and 1.
template <class Rule, std::size_t inputs, bool is_predicate, class Code,
          template <class> class Rules = Codes>
Flags rule_kernel(const Codec& codec, char* const* operands, std::size_t n) {
  using V = Vector<Code>;
  using Out = std::conditional_t<is_predicate, std::uint8_t, Code>;
  const auto body = [codes = Rules<V>(codec)](NeedsFallback&, std::size_t, Out* out,
                                              auto*... in) NARROWFLOAT_BODY {
    const V result = Rule{}(codes, load<V>(in)...);
    if constexpr (!is_predicate) {
      // Formats of 4 or 6 bits leave the rest of their byte zero.
      return storing(out, result & (V{} | codes.magnitude_mask | codes.sign_mask));
    } else if constexpr (sizeof(Code) == 1) {
      return storing(out, result);
    } else {
      // It takes two vectors of 16-bit codes to fill one with booleans.
      return storing(out, narrow(result, Rule{}(codes, load<V>(in + lanes<Code>)...)));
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

// For rules that ask only for the order of codes.
template <class Rule, std::size_t inputs, bool is_predicate = false>
CodeKernel order_kernel_for(const Codec& codec) {
  return with_code_type(codec, [&]<class Code>(Code) -> CodeKernel {
    return SignedCodes<Vector<Code>>::serves(codec)
               ? rule_kernel<Rule, inputs, is_predicate, Code, SignedCodes>
               : rule_kernel<Rule, inputs, is_predicate, Code>;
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

// For rules that change the sign bit alone. An unsigned format gets a kernel only if the rule
// `keeps_positives` positive, as `absolute` does and `negative` does not.
template <class Rule, std::size_t inputs, bool keeps_positives>
CodeKernel sign_kernel_for(const Codec& codec) {
  if (codec.format.nan == Nan::negative_zero)
    return rule_kernel_for<SparingZeroAndNan<Rule>, inputs>(codec);
  return codec.format.is_signed() || keeps_positives ? rule_kernel_for<Rule, inputs>(codec)
                                                     : nullptr;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
