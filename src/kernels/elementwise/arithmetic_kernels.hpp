// Single-pass kernels that decode, do one float32 operation and round: + - * / and sqrt.
#pragma once

#include "kernels/codec/fast_codec.hpp"
#include "kernels/elementwise/interface.hpp"
#include "kernels/elementwise/single_pass.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// An input is fixed if it is a single element, as the 2 in `x * 2`. The templates below take its
// position, 0 or 1, or else this.
inline constexpr int none_fixed = -1;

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

template <class Function, std::size_t inputs, class FastCodec, int fixed>
Flags arithmetic_kernel(const Codec& codec, char* const* operands, std::size_t n) {
  using Code = typename FastCodec::Code;
  const FastCodec fast_codec(codec);
  Computation<Function, inputs, fixed> compute;
  if constexpr (fixed != none_fixed)
    compute.fixed_value = decode_fully(codec, splat<U16>(load<Code>(operands[fixed]))).low;

  // A step of ordinary values, which raise no flag.
  const auto fast = [fast_codec, compute](NeedsFallback& fallback, std::size_t, Code* out,
                                          auto*... in) NARROWFLOAT_BODY {
    const Floats result = compute(fast_codec.decode(in, fallback)...).result;
    return storing_codes(out, fast_codec.encode(result, fallback));
  };

  // Any other step. It uses the full codec only for the operands or the result that need it.
  Flags flags = 0;
  const auto slow = [&](std::size_t, Code* out, auto*... in) {
    const auto [result, a, b] = compute(decode(fast_codec, codec, in)...);
    NeedsFallback fallback;
    const U16 rounded = fast_codec.encode(result, fallback);
    store_codes(out, fallback ? encode_result_fully(codec, result, a, b, flags) : rounded);
  };

  if constexpr (fixed == none_fixed) {
    stream_operands<step, Code, Code, inputs, steps_together<FastCodec>>(operands, n, fast, slow);
  } else {
    char* const varying_and_out[] = {operands[1 - fixed], operands[2]};
    stream_operands<step, Code, Code, 1, steps_together<FastCodec>>(varying_and_out, n, fast, slow);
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
  return with_fast_codec(codec, []<class FastCodec>(std::type_identity<FastCodec>) -> CodeKernel {
    // With one input that varies, only a dedicated codec is faster than a table of all results.
    constexpr bool is_worthwhile = is_dedicated<FastCodec> || (inputs == 2 && fixed == none_fixed);
    constexpr bool has_varying_input = inputs == 2 || fixed == none_fixed;
    if constexpr (is_worthwhile && has_varying_input) {
      return arithmetic_kernel<Function, inputs, FastCodec, fixed>;
    }
    return nullptr;
  });
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
