// bfloat16 and float16 for element-wise work. These round any result, even a subnormal or infinite
// one, and hold the floats of a step in whichever order is cheapest.
#pragma once

#include "kernels/codec/fast_codec.hpp"
#include "simd/words.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

template <class FastCodec>
struct WordCodec;

// Even elements go in one vector and odd ones in the other, so no bits leave their 32-bit lane.
template <>
struct WordCodec<Bfloat16FastCodec> {
  static constexpr Codec codec{format_named("bfloat16")};

  NARROWFLOAT_INLINE static Floats decode(const std::uint16_t* from) {
    return decode_bfloat16_pairs(load<U32>(from));
  }

  // A NaN stays one if its lower half is zero, as in any that arithmetic makes of bfloat16 values.
  NARROWFLOAT_INLINE static U16 encode(Floats values) {
    const auto [dropped, kept] = transpose_halves(as<U32>(values.low), as<U32>(values.high));
    return round_to_even(kept, dropped);
  }

  // What a `fast` body returns, for results that it needs to be finite.
  NARROWFLOAT_INLINE static auto storing_finite(std::uint16_t* to, Floats values,
                                                NeedsFallback& fallback) {
    const U16 codes = encode(values);
    fallback.if_greater(codes + codes, splat<U16>(codec.max_code << 1));
    return storing_codes(to, codes);
  }
};

template <>
struct WordCodec<HalfFastCodec> {
  static constexpr Codec codec{format_named("float16")};

  NARROWFLOAT_INLINE static Floats decode(const std::uint16_t* from) { return load_half(from); }
  NARROWFLOAT_INLINE static U16 encode(Floats values) { return to_half(values); }

  NARROWFLOAT_INLINE static auto storing_finite(std::uint16_t* to, Floats values,
                                                NeedsFallback& fallback) {
    // Testing a sum of squares is cheaper than testing each result, though it declines some large
    // finite ones too. The upper half of the sum's bits decides, which AVX2 tests faster.
    constexpr std::uint32_t limit = std::bit_cast<std::uint32_t>(65504.f * 65504.f) - 0x10000;
    const F32 squares = multiply_add(values.low, values.low, values.high * values.high);
    using Tested = std::conditional_t<vector_bytes == 32, U16, U32>;
    fallback.if_greater(as<Tested>(squares), as<Tested>(splat<U32>(limit | 0xffff)));
    return [=]() NARROWFLOAT_BODY { store_half(to, values); };
  }
};

// Sums in a signed 16-bit format with a shorter exponent than float32's. Moving the fields to where
// float32 has them, with no new bias, scales every value by the same power of two, and a sum does
// not mind that. The format's subnormals become float32's, so every sum is rounded at the same bit.
//
//   code      | sign | exponent | mantissa |
//   float32   | sign | gap: zeros | exponent | mantissa | zeros |
class SumCodec {
 public:
  static bool serves(const Codec& codec) {
    const Format& format = codec.format;
    return format.bits() == 16 && format.has_negative_zero() && format.exponent_bits < 8 &&
           format.subnormals == Subnormals::gradual && format.ties == Ties::to_even;
  }

  NARROWFLOAT_INLINE explicit SumCodec(const Codec& codec)
      : gap_(8 - codec.format.exponent_bits),
        fields_(Float32::sign | 0x7fff0000u >> gap_),
        half_of_largest_(codec.max_code - (1u << codec.format.mantissa_bits)) {}

  // Declines the terms that are large enough for a sum to overflow, and so infinity and NaN.
  NARROWFLOAT_INLINE Floats decode(const std::uint16_t* from, NeedsFallback& fallback) const {
    const U16 codes = load<U16>(from);
    fallback.if_greater(codes + codes, splat<U16>(half_of_largest_ << 1));
    const auto spread = [&](U32 upper) NARROWFLOAT_BODY {
      return as<F32>(as<U32>(as<I32>(upper) >> gap_) & fields_);
    };
    return {spread(as<U32>(codes) << 16), spread(as<U32>(codes))};
  }

  NARROWFLOAT_INLINE U16 encode(Floats sums) const {
    const auto close_gap = [&](U32 bits)
                               NARROWFLOAT_BODY { return bits << gap_ | (bits & Float32::sign); };
    const auto [dropped, kept] =
        transpose_halves(close_gap(as<U32>(sums.low)), close_gap(as<U32>(sums.high)));
    return round_to_even(kept, dropped);
  }

 private:
  int gap_;
  std::uint32_t fields_, half_of_largest_;
};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
