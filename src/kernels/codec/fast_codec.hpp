// Fast codecs turn a vector's worth of codes into float32 and back, by a short route.
//
// They serve ordinary values only. On a vector that holds anything else (NaN, overflow, ...) they
// set a `NeedsFallback`, and the caller gives that vector to the full codec, which alone decides
// what such values become.
#pragma once

#include <narrowfloat/codec.hpp>
#include <narrowfloat/formats.hpp>

#include "kernels/codec/fast_decoders.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// The elements that a fast codec handles at a time: a code in each 16-bit lane.
inline constexpr std::size_t step = lanes<std::uint16_t>;

NARROWFLOAT_INLINE U16 load_codes(const std::uint8_t* from) { return load_bytes(from); }
NARROWFLOAT_INLINE U16 load_codes(const std::uint16_t* from) { return load<U16>(from); }
NARROWFLOAT_INLINE void store_codes(std::uint8_t* to, U16 codes) { store_bytes(to, codes); }
NARROWFLOAT_INLINE void store_codes(std::uint16_t* to, U16 codes) { store(to, codes); }

template <class Function, class... Operands>
NARROWFLOAT_INLINE Floats on_both(Function function, Operands... operands) {
  return {function(operands.low...), function(operands.high...)};
}

// The full codec, out of line.
Floats decode_fully(const Codec& codec, U16 codes);
U16 encode_fully(const Codec& codec, const Floats& values, RoundingOptions options,
                 const Pair<U32>& random, Flags& flags);
// For `result`, which an operation made of `a` and `b`.
U16 encode_result_fully(const Codec& codec, const Floats& result, const Floats& a, const Floats& b,
                        Flags& flags);

struct Bfloat16FastCodec {
  using Code = std::uint16_t;
  explicit Bfloat16FastCodec(const Codec&) {}

  NARROWFLOAT_INLINE Floats decode(const Code* from, NeedsFallback&) const {
    return decode_bfloat16(load<U16>(from));
  }

  NARROWFLOAT_INLINE U16 encode(Floats values, NeedsFallback& fallback) const {
    if constexpr (may_use<Feature::bf16>) {
      // This branch always goes the same way, and the compiler moves it out of a short loop.
      if (uses_bf16) [[likely]] {
        const U16 codes = to_bfloat16(values, fallback);
        fallback.if_greater(codes + codes, splat<U16>(0x7f7f << 1));
        return codes;
      }
    }
    const U32 low = as<U32>(values.low), high = as<U32>(values.high);
    fallback.if_greater(lane_max(low << 1, high << 1), splat<U32>(0x7f7f0000u << 1));
    return narrow_upper(low + 0x7fff + (low >> 16 & 1), high + 0x7fff + (high >> 16 & 1));
  }

  bool uses_bf16 = uses<Feature::bf16>();
};

// Decoding quiets a signalling NaN, which only a cast would show.
struct HalfFastCodec {
  using Code = std::uint16_t;
  explicit HalfFastCodec(const Codec&) {}

  NARROWFLOAT_INLINE Floats decode(const Code* from, NeedsFallback&) const {
    return load_half(from);
  }

  NARROWFLOAT_INLINE U16 encode(Floats values, NeedsFallback& fallback) const {
    const U16 codes = to_half(values);
    fallback.if_greater(codes + codes, splat<U16>(0x7bff << 1));
    return codes;
  }
};

// Truncates to bfloat16, and sets the last bit if that drops anything.
NARROWFLOAT_INLINE U16 sticky_bfloat16(Floats values) {
  const U32 low = as<U32>(values.low), high = as<U32>(values.high);
  return narrow_upper(low, high) | lane_min(narrow_lower(low, high), splat<U16>(1));
}

// Any format, from its description at run time. With a 16-bit `Word` it rounds from a bfloat16 with
// a sticky last bit, of which a vector holds twice as many; see `rounds_in_words`.
template <class CodeType, class Word = std::uint32_t, class Decoder = FieldDecoder>
class GeneralFastCodec {
 public:
  using Code = CodeType;

  NARROWFLOAT_INLINE explicit GeneralFastCodec(const Codec& codec, RoundingOptions options = {})
      : decoder_(codec),
        rounder_(codec.format, options.flush_subnormals),
        max_code_(static_cast<Word>(codec.max_code)) {
    using C = Carrier<Word>;
    const Format& format = codec.format;
    // Below 2^-127 the short route cannot serve even normal floats: leave it an empty range.
    if (codec.min_exponent < -127 || format.max_exponent() < -126) return;
    const auto largest = static_cast<Word>(C::power_of_two(format.max_exponent()) |
                                           (codec.max_code & format.mantissa_mask())
                                               << (C::mantissa_bits - format.mantissa_bits));
    range_mask_ = format.is_signed() ? C::magnitude : C::magnitude | C::sign;
    range_start_ = format.has_zero() && codec.float32_carries ? 0 : C::power_of_two(-126);
    range_size_ = (options.saturate ? C::infinity : largest) - range_start_;
  }

  NARROWFLOAT_INLINE Floats decode(const Code* from, NeedsFallback& fallback) const {
    return decoder_.decode(load_codes(from), fallback);
  }

  template <Rounding rounding = Rounding::nearest_even, bool may_saturate = false>
  NARROWFLOAT_INLINE U16 encode(Floats values, NeedsFallback& fallback,
                                Pair<U32> random = {U32{}, U32{}}) const {
    using Bits = Vector<Word>;
    const auto round = [&](Bits bits, Bits noise) NARROWFLOAT_BODY {
      const Bits code = rounder_.magnitude(bits, rounding, noise);
      return rounder_.with_sign(may_saturate ? lane_min(code, splat<Bits>(max_code_)) : code, bits);
    };
    const auto place = [&](Bits bits)
                           NARROWFLOAT_BODY { return (bits & range_mask_) - range_start_; };
    if constexpr (sizeof(Word) == 2) {
      const U16 bits = sticky_bfloat16(values);
      fallback.if_greater(place(bits), splat<U16>(range_size_));
      return round(bits, U16{});
    } else {
      const U32 low = as<U32>(values.low), high = as<U32>(values.high);
      fallback.if_greater(lane_max(place(low), place(high)), splat<U32>(range_size_));
      return narrow(round(low, random.low), round(high, random.high));
    }
  }

 private:
  Decoder decoder_;
  Rounder<Word> rounder_;
  Word max_code_;
  Word range_mask_ = 0, range_start_ = 1, range_size_ = 0;
};

// Whether it is written for one format, and so takes only a few instructions.
template <class FastCodec>
inline constexpr bool is_dedicated =
    std::is_same_v<FastCodec, Bfloat16FastCodec> || std::is_same_v<FastCodec, HalfFastCodec>;

// The steps that a loop should run side by side. GeneralFastCodec is one long chain of
// instructions, so it takes several to keep the processor busy, and only AVX-512 has the registers.
template <class FastCodec>
inline constexpr std::size_t steps_together =
    vector_bytes == 64 && !is_dedicated<FastCodec> ? 4 : 1;

// Rounding twice is harmless if the first leaves two bits to spare and is sticky.
inline bool rounds_in_words(const Codec& codec) {
  return codec.bytes == 1 && codec.format.mantissa_bits <= 5;
}

// Decodes any codes: with the fast codec if it can, and else with the full one.
template <class FastCodec>
NARROWFLOAT_INLINE Floats decode(const FastCodec& fast_codec, const Codec& codec,
                                 const typename FastCodec::Code* from) {
  NeedsFallback fallback;
  const Floats values = fast_codec.decode(from, fallback);
  if (!fallback) [[likely]]
    return values;
  return decode_fully(codec, load_codes(from));
}

// Calls `visit` with the type that holds one of the format's codes.
template <class Visit>
NARROWFLOAT_INLINE auto with_code_type(const Codec& codec, Visit visit) {
  return codec.bytes == 1 ? visit(std::uint8_t{}) : visit(std::uint16_t{});
}

// These call `visit` with the std::type_identity of a fast codec: the best that takes rounding
// options, and the best of all.
template <class Visit>
NARROWFLOAT_INLINE auto with_general_fast_codec(const Codec& codec, Visit visit) {
  if constexpr (has_word_shifts) {
    if (rounds_in_words(codec))
      return visit(std::type_identity<GeneralFastCodec<std::uint8_t, std::uint16_t>>{});
  }
  if (codec.bytes == 1) return visit(std::type_identity<GeneralFastCodec<std::uint8_t>>{});
  return visit(std::type_identity<GeneralFastCodec<std::uint16_t>>{});
}

template <class Visit>
NARROWFLOAT_INLINE auto with_fast_codec(const Codec& codec, Visit visit) {
  if (codec.format.behaves_like(format_named("bfloat16"))) {
    return visit(std::type_identity<Bfloat16FastCodec>{});
  }
  if constexpr (has_half_conversion) {
    if (codec.format.behaves_like(format_named("float16"))) {
      return visit(std::type_identity<HalfFastCodec>{});
    }
    using Word = std::conditional_t<has_word_shifts, std::uint16_t, std::uint32_t>;
    if (rounds_in_words(codec) && HalfDecoder::serves(codec)) {
      return visit(std::type_identity<GeneralFastCodec<std::uint8_t, Word, HalfDecoder>>{});
    }
  }
  return with_general_fast_codec(codec, visit);
}

template <class Code>
NARROWFLOAT_INLINE auto storing_codes(Code* to, U16 codes) {
  return [=]() NARROWFLOAT_BODY { store_codes(to, codes); };
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
