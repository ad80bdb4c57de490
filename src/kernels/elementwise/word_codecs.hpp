// bfloat16 and float16 for element-wise work. These round any result, even a subnormal or infinite
// one, and hold the floats of a step in whichever order is cheapest.
#pragma once

#include "kernels/codec/fast_codec.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

template <class FastCodec>
struct WordCodec;

// Even elements go in one vector and odd ones in the other, so no bits leave their 32-bit lane.
template <>
struct WordCodec<Bfloat16FastCodec> {
  static constexpr Codec codec{format_named("bfloat16")};

  NARROWFLOAT_INLINE static Floats decode(const std::uint16_t* from) {
    const U32 pairs = load<U32>(from);
    return {as<F32>(pairs << 16), as<F32>(pairs & 0xffff0000)};
  }

  // A NaN stays one if its lower half is zero, as in any that arithmetic makes of bfloat16 values.
  NARROWFLOAT_INLINE static U16 encode(Floats values) {
    const U32 even = as<U32>(values.low), odd = as<U32>(values.high);
    const U16 kept = as<U16>(even >> 16 | (odd & 0xffff0000));
    const U16 dropped = as<U16>((even & 0xffff) | odd << 16);
    // The last bit kept tips a tie, 0x8000, toward the even code.
    return (dropped | (kept & 1)) > 0x8000 ? kept + 1 : kept;
  }
};

template <>
struct WordCodec<HalfFastCodec> {
  static constexpr Codec codec{format_named("float16")};

  NARROWFLOAT_INLINE static Floats decode(const std::uint16_t* from) { return load_half(from); }
  NARROWFLOAT_INLINE static U16 encode(Floats values) { return to_half(values); }
};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
