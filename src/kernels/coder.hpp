// Coders turn one vector of 16-bit lanes, each holding a code, into float32 and back.
//
// Each has a short route for vectors of ordinary values. A vector that holds anything else (NaN,
// overflow, ...) goes through the full codec, which alone decides what such values give.
#pragma once

#include <narrowfloat/codec.hpp>
#include <narrowfloat/formats.hpp>

#include "kernels/result_flags.hpp"
#include "kernels/stream.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// The elements that a coder handles at a time.
inline constexpr std::size_t step = lanes<std::uint16_t>;

using Floats = Pair<F32>;
using Float32 = Carrier<std::uint32_t>;
using Float64 = Carrier<std::uint64_t>;

NARROWFLOAT_INLINE U16 load_codes(const std::uint8_t* from) { return load_bytes(from); }
NARROWFLOAT_INLINE U16 load_codes(const std::uint16_t* from) { return load<U16>(from); }
NARROWFLOAT_INLINE void store_codes(std::uint8_t* to, U16 codes) { store_bytes(to, codes); }
NARROWFLOAT_INLINE void store_codes(std::uint16_t* to, U16 codes) { store(to, codes); }

template <class Function, class... Operands>
NARROWFLOAT_INLINE Floats on_both(Function function, Operands... operands) {
  return {function(operands.low...), function(operands.high...)};
}

// The full codec on float32 lanes, by way of float64 for a format that needs it. `encode` takes
// bits and random bits of either width.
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

// The slow routes, out of line so that they cost a loop neither space nor registers.
F32 decode_fully(const Codec& codec, U32 codes);
U32 encode_fully(const Codec& codec, F32 values, RoundingOptions options, U32 random, Flags& flags);
U32 encode_result_fully(const Codec& codec, F32 result, F32 a, F32 b, Flags& flags);

struct Bfloat16Coder {
  using Code = std::uint16_t;
  const Codec& codec;

  NARROWFLOAT_INLINE Floats decode(U16 codes) const {
    const Pair<U32> bits = widen_upper(codes);
    return {as<F32>(bits.low), as<F32>(bits.high)};
  }

  NARROWFLOAT_INLINE bool try_encode(Floats values, U16& codes) const {
#ifdef NARROWFLOAT_HAS_BFLOAT16_INSTRUCTIONS
    codes = to_bfloat16(values);
    return !any_subnormal(values) && !any_greater(codes & 0x7fff, splat<U16>(0x7f7f));
#else
    const U32 low = as<U32>(values.low), high = as<U32>(values.high);
    codes = narrow_upper(low + 0x7fff + (low >> 16 & 1), high + 0x7fff + (high >> 16 & 1));
    return !any_greater(lane_max(low << 1, high << 1), splat<U32>(0x7f7f0000u << 1));
#endif
  }
};

// Decoding quiets a signalling NaN, which only a cast would show.
struct HalfCoder {
  using Code = std::uint16_t;
  const Codec& codec;

  NARROWFLOAT_INLINE Floats decode(U16 codes) const { return from_half(codes); }

  NARROWFLOAT_INLINE bool try_encode(Floats values, U16& codes) const {
    codes = to_half(values);
    return !any_greater(codes & 0x7fff, splat<U16>(0x7bff));
  }
};

// Any format, from its description at run time.
template <class CodeType>
class GeneralCoder {
 public:
  using Code = CodeType;
  const Codec& codec;

  NARROWFLOAT_INLINE explicit GeneralCoder(const Codec& original, RoundingOptions options = {})
      : codec(original), local_(original), options_(options) {
    const Format& format = codec.format;
    const int magnitude_bits = format.exponent_bits + format.mantissa_bits;
    through_half_ = has_half_conversion && format.exponent_bits <= 5 &&
                    format.mantissa_bits <= 10 && format.has_zero() && codec.float32_carries &&
                    format.bias >= 15 - Float32::bias;
    if (through_half_) {
      const int spare = 10 - format.mantissa_bits;
      sign_to_top_ = 15 - magnitude_bits;
      exponent_gap_ = 5 - format.exponent_bits;
      half_mask_ = codec.magnitude_mask << spare | (format.is_signed() ? 0x8000 : 0);
      last_half_ = lane_min(codec.max_code << spare, 0x7bffu);
      half_scale_ = std::bit_cast<float>(Float32::power_of_two(15 - format.bias));
    }

    // Below 2^-127 the short route cannot serve even normal floats: leave it an empty range.
    const bool serves = codec.min_exponent >= -127 && format.max_exponent() >= -126;
    const std::uint32_t smallest_float = Float32::power_of_two(-126);
    range_mask_ = format.is_signed() || !serves ? Float32::magnitude : ~0u;
    range_start_ = format.has_zero() && codec.float32_carries ? 0 : smallest_float;
    const std::uint32_t largest =
        Float32::power_of_two(format.max_exponent()) | (codec.max_code & format.mantissa_mask())
                                                           << (23 - format.mantissa_bits);
    range_size_ = (options.saturate ? Float32::infinity : largest) - range_start_;
    if (!serves) range_start_ = Float32::sign, range_size_ = 0;
  }

  NARROWFLOAT_INLINE Floats decode(U16 codes) const {
    if constexpr (has_half_conversion) {
      // The fields, moved to where IEEE half has them, give the value up to a power of two.
      if (through_half_) [[likely]] {
        const U16 half =
            as<U16>(as<I16>(codes << sign_to_top_) >> exponent_gap_) & splat<U16>(half_mask_);
        const bool unusual = any_greater(half & 0x7fff, splat<U16>(last_half_)) ||
                             (local_.format.nan == Nan::negative_zero &&
                              any_greater(half + 0x7fff, splat<U16>(0xfffe)));
        if (!unusual) [[likely]] {
          const Floats values = from_half(half);
          return {values.low * half_scale_, values.high * half_scale_};
        }
      }
    }
    const Pair<U32> wide = widen(codes);
    return {decode_fully(codec, wide.low), decode_fully(codec, wide.high)};
  }

  NARROWFLOAT_INLINE bool try_encode(Floats values, U16& codes,
                                     Pair<U32> random = {U32{}, U32{}}) const {
    const U32 low = as<U32>(values.low), high = as<U32>(values.high);
    codes = narrow(local_.encode_in_range(low, options_, random.low),
                   local_.encode_in_range(high, options_, random.high));
    return !any_greater(
        lane_max((low & range_mask_) - range_start_, (high & range_mask_) - range_start_),
        splat<U32>(range_size_));
  }

 private:
  Codec local_;  // a copy that no store can alias stays in registers
  RoundingOptions options_;
  bool through_half_;
  int sign_to_top_ = 0, exponent_gap_ = 0;
  std::uint32_t half_mask_ = 0, last_half_ = 0;
  float half_scale_ = 1;
  std::uint32_t range_mask_, range_start_, range_size_;
};

// Rounds `result`, which an operation made of `a` and `b`, to nearest.
template <class Coder>
NARROWFLOAT_INLINE U16 encode_result(const Coder& coder, Floats result, Floats a, Floats b,
                                     Flags& flags) {
  U16 codes;
  if (coder.try_encode(result, codes)) [[likely]] {
    return codes;
  }
  return narrow(encode_result_fully(coder.codec, result.low, a.low, b.low, flags),
                encode_result_fully(coder.codec, result.high, a.high, b.high, flags));
}

// Calls `visit` with the type that holds one of the format's codes.
template <class Visit>
NARROWFLOAT_INLINE auto with_code_type(const Codec& codec, Visit visit) {
  return codec.format.bytes() == 1 ? visit(std::uint8_t{}) : visit(std::uint16_t{});
}

// Calls `visit` with the std::type_identity of the best coder for the format.
template <class Visit>
NARROWFLOAT_INLINE auto with_coder_type(const Codec& codec, Visit visit) {
  if (codec.format.bytes() == 1) return visit(std::type_identity<GeneralCoder<std::uint8_t>>{});
  if (codec.format.behaves_like(format_named("bfloat16"))) {
    return visit(std::type_identity<Bfloat16Coder>{});
  }
  if constexpr (has_half_conversion) {
    if (codec.format.behaves_like(format_named("float16"))) {
      return visit(std::type_identity<HalfCoder>{});
    }
  }
  return visit(std::type_identity<GeneralCoder<std::uint16_t>>{});
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
