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
    // The last bit kept tips a tie, 0x8000, toward the even code.
    const U16 tipped = dropped | (kept & 1);
    if constexpr (vector_bytes == 64) return tipped > 0x8000 ? kept + 1 : kept;
    // Elsewhere, only a signed comparison is one instruction. Its truth is -1.
    return kept - as<U16>(as<I16>(tipped ^ 0x8000) > 0);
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
    // The converters are the limit and the multipliers idle. This declines some large results too.
    const F32 squares = multiply_add(values.low, values.low, values.high * values.high);
    fallback.if_greater(as<U32>(squares), as<U32>(splat<F32>(65504.f * 65504.f)));
    return [=]() NARROWFLOAT_BODY { store_half(to, values); };
  }
};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
