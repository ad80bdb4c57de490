#include "kernels/codec/fast_codec.hpp"

#include "kernels/codec/result_flags.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// Works by way of float64 for a format that needs it. `encode` takes bits and random bits of
// either width.
template <class Encode>
NARROWFLOAT_INLINE Encoded<U32> encode_floats(const Codec& codec, F32 values, U32 random,
                                              Encode encode) {
  if (codec.float32_carries) return encode(as<U32>(values), random);
  const Pair<F64> doubles = widen(values);
  const Pair<U64> randoms = widen(random);
  const Encoded<U64> low = encode(as<U64>(doubles.low), randoms.low << 32);
  const Encoded<U64> high = encode(as<U64>(doubles.high), randoms.high << 32);
  return {narrow(low.code, high.code), narrow(low.flags, high.flags)};
}

}  // namespace

Floats decode_fully(const Codec& codec, U16 codes) {
  const auto decode_half = [&](U32 half) NARROWFLOAT_BODY {
    if (codec.float32_carries) return codec.decode<F32>(half);
    const Pair<U64> wide = widen(half);
    return narrow(codec.decode<F64>(wide.low), codec.decode<F64>(wide.high));
  };
  return on_both(decode_half, widen(codes));
}

U16 encode_fully(const Codec& codec, const Floats& values, RoundingOptions options,
                 const Pair<U32>& random, Flags& flags) {
  const auto encode = [&](auto bits, auto noise) { return codec.encode(bits, options, noise); };
  const Encoded<U32> low = encode_floats(codec, values.low, random.low, encode);
  const Encoded<U32> high = encode_floats(codec, values.high, random.high, encode);
  flags |= or_lanes(low.flags | high.flags);
  return narrow(low.code, high.code);
}

U16 encode_result_fully(const Codec& codec, const Floats& result, const Floats& a, const Floats& b,
                        Flags& flags) {
  const auto encode = [&](auto bits, auto) { return codec.encode_result(bits); };
  const auto judge = [&](F32 value, F32 x, F32 y) NARROWFLOAT_BODY {
    return nonfinite_flags(codec.format, as<U32>(value), as<U32>(x), as<U32>(y));
  };
  const Encoded<U32> low = encode_floats(codec, result.low, U32{}, encode);
  const Encoded<U32> high = encode_floats(codec, result.high, U32{}, encode);
  flags |= or_lanes(low.flags | high.flags | judge(result.low, a.low, b.low) |
                    judge(result.high, a.high, b.high));
  return narrow(low.code, high.code);
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
