#include "kernels/select/choices.hpp"

#include "kernels/codec/order.hpp"
#include "kernels/stream.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

template <class Code>
void replace_in(const Codec& codec, Substitutes codes, char* const* operands, std::size_t n) {
  using V = Vector<Code>;
  const Order<V> order(codec);
  const V bits = splat<V>(codec.magnitude_mask | codec.sign_mask), nan = splat<V>(codes.nan);
  const bool has_infinity = codec.format.has_infinity();
  const V above = splat<V>(codec.max_code + 1), below = above | splat<V>(codec.sign_mask);
  const V positive = splat<V>(codes.positive), negative = splat<V>(codes.negative);
  const auto replace = [=](std::size_t, Code* out, const Code* in) NARROWFLOAT_BODY {
    const V code = load<V>(in);
    V result = order.is_nan(code) ? nan : code;
    if (has_infinity) {
      result = (code & bits) == below ? negative : result;
      result = (code & bits) == above ? positive : result;
    }
    store(out, result);
  };
  // One comparison finds every NaN and infinity. If -0's code is the NaN, flipping the magnitude
  // makes it the largest code. If such a format also has infinities, all but zero take `replace`.
  const bool by_sign = codec.format.nan == Nan::negative_zero;
  const V mask = by_sign ? bits : splat<V>(codec.magnitude_mask);
  const V flip = splat<V>(by_sign && !has_infinity ? codec.magnitude_mask : 0);
  const V limit = !by_sign ? splat<V>(codec.max_code) : has_infinity ? V{} : bits - 1;
  const auto copy = [mask, flip, limit](NeedsFallback& fallback, std::size_t, Code* out,
                                        const Code* in) NARROWFLOAT_BODY {
    const V code = load<V>(in);
    const V rank = (code & mask) ^ flip;
    if constexpr (sizeof(Code) == 2) {
      fallback.if_greater(rank, limit);
    } else {
      fallback.if_greater(as<U16>(lane_max(rank, limit) ^ limit), U16{});
    }
    return storing(out, code);
  };
  stream<lanes<Code>, 4>(n, copy, replace, reinterpret_cast<Code*>(operands[1]),
                         reinterpret_cast<const Code*>(operands[0]));
}

void replace_non_finite(const Codec& codec, Substitutes codes, char* const* operands,
                        std::size_t n) {
  (codec.bytes == 1 ? replace_in<std::uint8_t> : replace_in<std::uint16_t>)(codec, codes, operands,
                                                                            n);
}

// The compiler vectorises this.
template <class Code>
void choose(const char* truths, const char* if_true, const char* if_false, char* __restrict out,
            std::size_t n) {
  for (std::size_t i = 0; i < n; ++i) {
    const Code a = load<Code>(if_true + i * sizeof a), b = load<Code>(if_false + i * sizeof b);
    store(out + i * sizeof a, truths[i] != 0 ? a : b);
  }
}

void where(const Codec& codec, char* const* operands, std::size_t n) {
  (codec.bytes == 1 ? choose<std::uint8_t> : choose<std::uint16_t>)(operands[0], operands[1],
                                                                    operands[2], operands[3], n);
}

constexpr ChoiceKernels choice_kernels{replace_non_finite, where};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(ChoiceKernels, NARROWFLOAT_TARGET::choice_kernels);
}
