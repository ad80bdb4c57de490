#include "kernels/coder.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

F32 decode_fully(const Codec& codec, U32 codes) {
  if (codec.float32_carries) return codec.decode<F32>(codes);
  const Pair<U64> wide = widen(codes);
  return narrow(codec.decode<F64>(wide.low), codec.decode<F64>(wide.high));
}

U32 encode_fully(const Codec& codec, F32 values, RoundingOptions options, U32 random,
                 Flags& flags) {
  const Encoded<U32> encoded = encode_floats(codec, values, random, [&](auto bits, auto noise) {
    return codec.encode(bits, options, noise);
  });
  flags |= or_lanes(encoded.flags);
  return encoded.code;
}

U32 encode_result_fully(const Codec& codec, F32 result, F32 a, F32 b, Flags& flags) {
  const Encoded<U32> encoded = encode_floats(
      codec, result, U32{}, [&](auto bits, auto) { return codec.encode_result(bits); });
  flags |= or_lanes(encoded.flags |
                    nonfinite_flags(codec.format, as<U32>(result), as<U32>(a), as<U32>(b)));
  return encoded.code;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
