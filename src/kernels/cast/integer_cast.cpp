#include "kernels/cast/integer_cast.hpp"

#include <limits>

#include "kernels/cast/integer_types.hpp"
#include "kernels/codec/fast_codec.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

constexpr std::size_t half_step = step / 2, together = 2;

// Half a step of integers. Wide ones beyond 2^24, which float32 might round, need the fallback.
template <class Integer>
NARROWFLOAT_INLINE I32 load_integers(const Integer* from, NeedsFallback& fallback) {
  constexpr std::uint32_t offset = std::is_signed_v<Integer> ? 1 << 24 : 0;
  constexpr std::uint32_t last = offset + (1 << 24) - 1;
  if constexpr (sizeof(Integer) == 8) {
    const Pair<U64> values = load_pair<U64>(from);
    const U64 low = values.low + offset, high = values.high + offset;
    fallback.if_greater(as<U32>(low | high), as<U32>(splat<U64>(last)));
    return as<I32>(narrow(low, high) - offset);
  } else if constexpr (sizeof(Integer) == 4) {
    fallback.if_greater(load<U32>(from) + offset, splat<U32>(last));
    return load<I32>(from);
  } else {
    const I32 bytes = as<I32>(load_bytes_wide(from));
    if constexpr (std::is_same_v<Integer, bool>) return lane_min(bytes, splat<I32>(1));
    return std::is_signed_v<Integer> ? (bytes ^ 128) - 128 : bytes;
  }
}

template <class Integer>
NARROWFLOAT_INLINE Pair<I32> load_step(const Integer* from, NeedsFallback& fallback) {
  if constexpr (sizeof(Integer) == 2) {
    using Wide = std::conditional_t<std::is_signed_v<Integer>, I32, U32>;
    const Pair<U32> upper = widen_upper(load<U16>(from));
    return {as<I32>(as<Wide>(upper.low) >> 16), as<I32>(as<Wide>(upper.high) >> 16)};
  } else {
    return {load_integers(from, fallback), load_integers(from + half_step, fallback)};
  }
}

template <class FastCodec, class Integer>
std::size_t from_integers(const Conversion& conversion, const void* from, void* to, std::size_t n) {
  const auto fast = [fast_codec = FastCodec(*conversion.to.codec)](
                        NeedsFallback& fallback, std::size_t, std::uint16_t* out,
                        const Integer* in) NARROWFLOAT_BODY {
    const Floats values =
        on_both([](I32 x) { return __builtin_convertvector(x, F32); }, load_step(in, fallback));
    return storing_codes(out, fast_codec.encode(values, fallback));
  };
  return run_until_fallback<step, together, decltype(fast)>(
      &fast, 0, n, static_cast<std::uint16_t*>(to), static_cast<const Integer*>(from));
}

template <class Word>
NARROWFLOAT_INLINE void store_integers(Word* to, I32 low, I32 high) {
  if constexpr (sizeof(Word) == 8) {
    store(to, interleave(low, low >> 31));
    store(to + half_step, interleave(high, high >> 31));
  } else if constexpr (sizeof(Word) == 4) {
    store(to, Pair<I32>{low, high});
  } else if constexpr (sizeof(Word) == 2) {
    store(to, narrow_lower(as<U32>(low), as<U32>(high)));
  } else {
    store_bytes(to, narrow(as<U32>(low) & 0xff, as<U32>(high) & 0xff));
  }
}

// Truncates the values that fit both the target and int32.
template <class FastCodec, class Integer>
std::size_t to_integers(const Conversion& conversion, const void* from, void* to, std::size_t n) {
  using Word = std::make_unsigned_t<Integer>;
  using Code = typename FastCodec::Code;
  // The values of a one-byte format are tested as bfloat16, which holds them.
  constexpr Codec codec(
      format_named(std::is_same_v<FastCodec, HalfFastCodec> ? "float16" : "bfloat16"));
  constexpr double end = std::uint64_t{1} << lane_min(std::numeric_limits<Integer>::digits, 31);
  constexpr RoundingOptions inward{Rounding::toward_zero};
  static const std::uint16_t highest = codec.from_double(end - 0.5, inward).code;
  static const std::uint16_t lowest =
      codec.from_double(std::is_signed_v<Integer> ? -end : -0.9999, inward).code;

  const auto fast = [fast_codec = FastCodec(*conversion.from.codec)](
                        NeedsFallback& fallback, std::size_t, Word* out,
                        const Code* in) NARROWFLOAT_BODY {
    const Floats values = fast_codec.decode(in, fallback);
    const U16 codes = is_dedicated<FastCodec>
                          ? load_codes(in)
                          : narrow_upper(as<U32>(values.low), as<U32>(values.high));
    // Codes with the sign bit set lie above the others, so each test sees values of one sign.
    fallback.if_greater(codes, splat<U16>(lowest));
    fallback.if_greater(codes ^ 0x8000, splat<U16>(highest ^ 0x8000));
    return [=]() NARROWFLOAT_BODY {
      store_integers(out, __builtin_convertvector(values.low, I32),
                     __builtin_convertvector(values.high, I32));
    };
  };
  return run_until_fallback<step, together, decltype(fast)>(&fast, 0, n, static_cast<Word*>(to),
                                                            static_cast<const Code*>(from));
}

}  // namespace

OrdinaryCast find_integer_cast(const Conversion& conversion) {
  const bool decodes = conversion.from.codec != nullptr;
  const Codec* const codec = decodes ? conversion.from.codec : conversion.to.codec;
  const Element& other = decodes ? conversion.to : conversion.from;
  const bool from_bool = conversion.from.kind == Element::boolean;
  if (!codec || !(from_bool || other.is_integer()) || other.is_narrow_integer()) return nullptr;
  if (decodes ? conversion.options.rounding != Rounding::toward_zero
              : conversion.options != RoundingOptions{}) {
    return nullptr;
  }
  return with_fast_codec(*codec, [&]<class FastCodec>(std::type_identity<FastCodec>) {
    if constexpr (is_dedicated<FastCodec>) {
      if (from_bool) return OrdinaryCast{from_integers<FastCodec, bool>};
      return with_integer_type(other.kind, [&]<class Integer>(Integer) -> OrdinaryCast {
        if (decodes) return to_integers<FastCodec, Integer>;
        return from_integers<FastCodec, Integer>;
      });
    } else if constexpr (sizeof(typename FastCodec::Code) == 1) {
      if (!decodes) return OrdinaryCast{};
      return with_integer_type(other.kind, [&]<class Integer>(Integer) -> OrdinaryCast {
        if constexpr (sizeof(Integer) >= 4) return to_integers<FastCodec, Integer>;
        return nullptr;
      });
    } else {
      return OrdinaryCast{};
    }
  });
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
