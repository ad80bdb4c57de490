#include "kernels/cast/carrier_cast.hpp"

#include "kernels/cast/avx2_encoders.hpp"
#include "kernels/cast/bfloat16_encoder.hpp"
#include "kernels/cast/neon_encoders.hpp"
#include "kernels/codec/fast_codec.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// A cast has so little else to do that narrow vectors gain from sharing the test for the fallback.
template <class FastCodec>
constexpr std::size_t cast_steps =
    vector_bytes == 32                             ? (is_dedicated<FastCodec> ? 4 : 2)
    : vector_bytes == 16 && vector_registers == 32 ? 4
                                                   : steps_together<FastCodec>;

// Fast codecs that differ only in their decoders share one loop for encoding.
template <class FastCodec>
struct EncoderOf : std::type_identity<FastCodec> {};
template <class Code, class Word, class Decoder>
struct EncoderOf<GeneralFastCodec<Code, Word, Decoder>>
    : std::type_identity<GeneralFastCodec<Code, Word>> {};

// The decoding half of a fast codec for float8_e5m2, whose codes are the upper bytes of float16's.
struct UpperByteDecoder {
  using Code = std::uint8_t;
  explicit UpperByteDecoder(const Codec&) {}

  NARROWFLOAT_INLINE Floats decode(const Code* from, NeedsFallback& fallback) const {
    const U16 half = load_codes(from) << 8;
    fallback.if_greater(half + half, splat<U16>(0x7c00 << 1));
    return from_half(half);
  }
};

NARROWFLOAT_INLINE void store_values(float* to, Floats values) { store(to, values); }
NARROWFLOAT_INLINE void store_values(double* to, Floats values) {
  store(to, widen(values.low));
  store(to + lanes<float>, widen(values.high));
}

template <class Real>
void decode_all(const Codec& codec, const void* codes, Real* to, std::size_t n) {
  const auto decode = [&]<class FastCodec>(std::type_identity<FastCodec>) {
    using Code = typename FastCodec::Code;
    const FastCodec fast_codec(codec);
    const auto fast = [fast_codec](NeedsFallback& fallback, std::size_t, Real* out,
                                   const Code* in) NARROWFLOAT_BODY {
      const Floats values = fast_codec.decode(in, fallback);
      if constexpr (std::is_same_v<FastCodec, HalfFastCodec> && sizeof(Real) == 4) {
        // A cast to float32 keeps a NaN's bits, as np.float16's does.
        fallback.if_greater(load<U16>(in) << 1, splat<U16>(0x7c00 << 1));
      }
      return [=]() NARROWFLOAT_BODY { store_values(out, values); };
    };
    const auto slow = [&](std::size_t, Real* out, const Code* in) {
      store_values(out, decode_fully(codec, load_codes(in)));
    };
    stream<step, cast_steps<FastCodec>>(n, fast, slow, to, static_cast<const Code*>(codes));
  };
  if constexpr (has_half_conversion) {
    if (codec.format.behaves_like(format_named("float8_e5m2")))
      return decode(std::type_identity<UpperByteDecoder>{});
  }
  with_fast_codec(codec, decode);
}

// `step` values as float32 that round to the format as the originals do.
NARROWFLOAT_INLINE Floats load_floats(const float* from, NeedsFallback&) {
  return load_pair<F32>(from);
}

NARROWFLOAT_INLINE Floats load_floats(const double* from, NeedsFallback& fallback) {
#ifdef NARROWFLOAT_IS_NEON
  const Floats values{narrow_to_odd(load_pair<F64>(from)),
                      narrow_to_odd(load_pair<F64>(from + lanes<float>))};
  // An overflow gives the largest float32, and only zero gives zero.
  const U16 sizes = sticky_bfloat16(values) << 1;
  fallback.if_greater(sizes, splat<U16>(0x7f7e << 1));
  fallback.if_greater(splat<U16>((0x80 << 1) - 1), sizes - 1);
#else
  // Folding the bits that float32 drops into its lowest one makes the conversion exact, for zero
  // and between float32's smallest normal and its largest value.
  constexpr std::uint64_t dropped = (std::uint64_t{1} << 29) - 1;
  U32 largest{}, smallest = ~U32{};
  const auto folded = [&](std::size_t quarter) NARROWFLOAT_BODY {
    const U64 bits = load<U64>(from + quarter * lanes<double>), size = bits + bits;
    // The upper words decide: 32-bit minimum and maximum exist on every target.
    largest = lane_max(largest, as<U32>(size));
    smallest = lane_min(smallest, as<U32>(size - 1));
    return as<F64>((bits | ((bits & dropped) + dropped)) & ~dropped);
  };
  const Floats values{narrow(folded(0), folded(1)), narrow(folded(2), folded(3))};
  fallback.if_greater(largest, as<U32>(splat<U64>((Float64::power_of_two(128) << 1) - 1)));
  fallback.if_greater(as<U32>(splat<U64>(Float64::power_of_two(-126) << 1)), smallest);
#endif
  return values;
}

constexpr auto from_carrier = [](const auto* from, NeedsFallback& fallback)
                                  NARROWFLOAT_BODY { return load_floats(from, fallback); };

// The full codec on `step` doubles. `encode` takes their bits and their random bits.
template <class Encode>
NARROWFLOAT_INLINE U16 encode_doubles(const double* from, Pair<U32> random, Flags& flags,
                                      Encode encode) {
  std::uint32_t codes[step];
  U64 raised{};
  for (std::size_t i = 0; i < step; i += lanes<std::uint32_t>) {
    const Pair<U64> bits = load_pair<U64>(from + i), noise = widen(i ? random.high : random.low);
    const Encoded<U64> low = encode(bits.low, noise.low << 32);
    const Encoded<U64> high = encode(bits.high, noise.high << 32);
    raised |= low.flags | high.flags;
    store(codes + i, narrow(low.code, high.code));
  }
  flags |= static_cast<Flags>(or_lanes(raised));
  const Pair<U32> both = load_pair<U32>(codes);
  return narrow(both.low, both.high);
}

[[gnu::noinline]] U16 encode_step_fully(const Codec& codec, const double* from,
                                        RoundingOptions options, const Pair<U32>& random,
                                        Flags& flags) {
  return encode_doubles(from, random, flags,
                        [&](U64 bits, U64 noise) { return codec.encode(bits, options, noise); });
}

U16 encode_step_fully(const Codec& codec, const float* from, RoundingOptions options,
                      const Pair<U32>& random, Flags& flags) {
  return encode_fully(codec, load_pair<F32>(from), options, random, flags);
}

[[gnu::noinline]] U16 encode_results_fully(const Codec& codec, const double* from, Flags& flags,
                                           bool& saw_nonfinite) {
  return encode_doubles(from, {U32{}, U32{}}, flags, [&](U64 bits, U64) {
    saw_nonfinite |= any_greater(bits & Float64::magnitude, splat<U64>(Float64::infinity - 1));
    return codec.encode_result(bits);
  });
}

// Apart from its caller, so that loops which differ only in their fallback share it.
template <class FastCodec, class Real, class Load>
auto plain_encoder(const Codec& codec, Load load) {
  return [fast_codec = FastCodec(codec), load](NeedsFallback& fallback, std::size_t,
                                               typename FastCodec::Code* out, const Real* in)
             NARROWFLOAT_BODY {
               return storing_codes(out, fast_codec.encode(load(in, fallback), fallback));
             };
}

// Rounding to nearest with no options. `otherwise` handles the vectors that the fast codec
// declines.
template <class FastCodec, class Real, class Load, class Otherwise>
void encode_plainly_with(const Codec& codec, const Real* from, void* codes, std::size_t n,
                         Load load, Otherwise otherwise) {
  using Code = typename FastCodec::Code;
  const auto fast = plain_encoder<FastCodec, Real>(codec, load);
  const auto slow = [&](std::size_t, Code* out, const Real* in) {
    store_codes(out, otherwise(in));
  };
  stream<step, cast_steps<FastCodec>>(n, fast, slow, static_cast<Code*>(codes), from);
}

template <class Real, class Load, class Otherwise>
void encode_plainly(const Codec& codec, const Real* from, void* codes, std::size_t n, Load load,
                    Otherwise otherwise) {
#if defined(NARROWFLOAT_HAS_AVX2_ENCODERS) || defined(NARROWFLOAT_IS_NEON)
  if (ByteEncoder::serves(codec))
    return encode_plainly_with<ByteEncoder>(codec, from, codes, n, load, otherwise);
#endif
#ifdef NARROWFLOAT_HAS_AVX2_ENCODERS
  if (codec.format.behaves_like(format_named("bfloat16"))) {
    if constexpr (std::is_same_v<Real, double>) {
      const auto in_place = [](const double* in, NeedsFallback&) { return in; };
      return encode_plainly_with<NearestBfloat16Encoder>(codec, from, codes, n, in_place,
                                                         otherwise);
    } else {
      return encode_plainly_with<NearestBfloat16Encoder>(codec, from, codes, n, load, otherwise);
    }
  }
#endif
  with_fast_codec(codec, [&]<class FastCodec>(std::type_identity<FastCodec>) {
    encode_plainly_with<typename EncoderOf<FastCodec>::type>(codec, from, codes, n, load,
                                                             otherwise);
  });
}

// Stochastic rounding of doubles that `load_floats` has folded, which changes their odds. Each
// double lies between two floats with an even last bit. If both round to one code, so does the
// double.
template <class FastCodec>
NARROWFLOAT_INLINE U16 encode_folded(const FastCodec& fast_codec, Floats folded, Pair<U32> random,
                                     NeedsFallback& fallback) {
  const auto below = [](F32 x) NARROWFLOAT_BODY { return as<F32>(as<U32>(x) & ~1u); };
  const auto above = [](F32 x) NARROWFLOAT_BODY { return as<F32>((as<U32>(x) + 1) & ~1u); };
  // The encoder of floats ignores the last random bit, so the upper bound rounds that bit up too.
  fallback.if_greater(lane_max(random.low, random.high), splat<U32>(~0u - 2));
  const U16 least = fast_codec.template encode<Rounding::stochastic, true>(on_both(below, folded),
                                                                           fallback, random);
  const U16 most = fast_codec.template encode<Rounding::stochastic, true>(
      on_both(above, folded), fallback, {random.low + 2, random.high + 2});
  fallback.if_greater(most, least);
  return least;
}

struct BitsInMemory {
  const std::uint32_t* words;
  NARROWFLOAT_INLINE Pair<U32> pair_at(std::size_t index) const {
    return load_pair<U32>(words + index);
  }
};

// The odds of stochastic rounding need every bit.
template <class FastCodec>
using FullFastCodec = std::conditional_t<std::is_same_v<FastCodec, Bfloat16Encoder>, FastCodec,
                                         GeneralFastCodec<typename FastCodec::Code>>;

template <class Encode>
Flags with_encoder_for_options(const Codec& codec, RoundingOptions options, Encode encode) {
  if (Bfloat16Encoder::serves(codec, options)) return encode(std::type_identity<Bfloat16Encoder>{});
  return with_general_fast_codec(codec, encode);
}

template <Rounding rounding, class FastCodec, class Real, class Random = RandomBits>
Flags encode_with_options(const Codec& codec, const Real* from, void* codes, std::size_t n,
                          RoundingOptions options, Random random) {
  using Code = typename FastCodec::Code;
  constexpr bool stochastic = rounding == Rounding::stochastic;
  const auto noise = [random](std::size_t index) NARROWFLOAT_BODY {
    return stochastic ? random.pair_at(index) : Pair<U32>{U32{}, U32{}};
  };
  const FastCodec fast_codec(codec, options);
  const auto fast = [fast_codec, noise](NeedsFallback& fallback, std::size_t index, Code* out,
                                        const Real* in) NARROWFLOAT_BODY {
    const Floats values = load_floats(in, fallback);
    if constexpr (stochastic && sizeof(Real) == 8) {
      return storing_codes(out, encode_folded(fast_codec, values, noise(index), fallback));
    } else {
      return storing_codes(
          out, fast_codec.template encode<rounding, true>(values, fallback, noise(index)));
    }
  };
  Flags flags = 0;
  const auto slow = [&](std::size_t index, Code* out, const Real* in) {
    Pair<U32> bits = noise(index);
    if constexpr (stochastic) {
      // The spare lanes of a padded step repeat a value, and other bits might make it overflow.
      // So they take the values that really follow or, past the end, round toward zero.
      if (index + step <= n) in = from + index;
      const auto left = static_cast<std::uint32_t>(lane_min(n - index, step));
      const U32 lane = lane_indices<U32>();
      bits = {lane < left ? bits.low : U32{},
              lane + std::uint32_t{step / 2} < left ? bits.high : U32{}};
    }
    store_codes(out, encode_step_fully(codec, in, options, bits, flags));
  };
  stream<step, cast_steps<FastCodec>>(n, fast, slow, static_cast<Code*>(codes), from);
  return flags;
}

template <class Real>
Flags encode_all(const Codec& codec, const Real* from, void* codes, std::size_t n,
                 RoundingOptions options, const RandomBits& random) {
  Flags flags = 0;
  if (options == RoundingOptions{}) {
    encode_plainly(codec, from, codes, n, from_carrier, [&](const Real* in) {
      // Values that merely overflow the format still fit float32, which has twice the lanes.
      NeedsFallback beyond_float32;
      const Floats values = load_floats(in, beyond_float32);
      if (!beyond_float32) return encode_fully(codec, values, {}, {U32{}, U32{}}, flags);
      return encode_step_fully(codec, in, {}, {U32{}, U32{}}, flags);
    });
    return flags;
  }
#ifdef NARROWFLOAT_IS_NEON
  if (options == RoundingOptions{.saturate = true} && ByteEncoder::serves(codec)) {
    return encode_with_options<Rounding::nearest_even, ByteEncoder>(codec, from, codes, n, options,
                                                                    random);
  }
#endif
  const auto encode = [&]<class FastCodec>(std::type_identity<FastCodec>) {
    using enum Rounding;
    constexpr decltype(&encode_with_options<up, FastCodec, Real>) by_rounding[] = {
        encode_with_options<nearest_even, FastCodec>,
        encode_with_options<nearest_away, FastCodec>,
        encode_with_options<toward_zero, FastCodec>,
        encode_with_options<up, FastCodec>,
        encode_with_options<down, FastCodec>,
        encode_with_options<odd, FastCodec>,
        encode_with_options<stochastic, FullFastCodec<FastCodec>>};
    return by_rounding[static_cast<int>(options.rounding)](codec, from, codes, n, options, random);
  };
  return with_encoder_for_options(codec, options, encode);
}

}  // namespace

void decode_to(const Codec& codec, const void* codes, float* to, std::size_t n) {
  decode_all(codec, codes, to, n);
}

void decode_to(const Codec& codec, const void* codes, double* to, std::size_t n) {
  decode_all(codec, codes, to, n);
}

Flags encode_from(const Codec& codec, const float* from, void* codes, std::size_t n,
                  RoundingOptions options, const RandomBits& random) {
  return encode_all(codec, from, codes, n, options, random);
}

Flags encode_from(const Codec& codec, const double* from, void* codes, std::size_t n,
                  RoundingOptions options, const RandomBits& random) {
  return encode_all(codec, from, codes, n, options, random);
}

template <class Real>
Flags encode_with_bits(const Codec& codec, const Real* from, void* codes, std::size_t n,
                       RoundingOptions options, const std::uint32_t* random) {
  return with_encoder_for_options(
      codec, options, [&]<class FastCodec>(std::type_identity<FastCodec>) {
        return encode_with_options<Rounding::stochastic, FullFastCodec<FastCodec>>(
            codec, from, codes, n, options, BitsInMemory{random});
      });
}

template Flags encode_with_bits(const Codec&, const float*, void*, std::size_t, RoundingOptions,
                                const std::uint32_t*);
template Flags encode_with_bits(const Codec&, const double*, void*, std::size_t, RoundingOptions,
                                const std::uint32_t*);

std::optional<Flags> recode(const Codec& from, const void* in, const Codec& to, void* out,
                            std::size_t n) {
  return with_fast_codec(
      from, [&]<class Decoder>(std::type_identity<Decoder>) -> std::optional<Flags> {
        if constexpr (is_dedicated<Decoder>) {
          Flags flags = 0;
          const auto load =
              [decoder = Decoder(from)](const std::uint16_t* codes, NeedsFallback& fallback)
                  NARROWFLOAT_BODY { return decoder.decode(codes, fallback); };
          const auto* const source = static_cast<const std::uint16_t*>(in);
          const auto otherwise = [&](const std::uint16_t* codes) {
            return encode_fully(to, decode_fully(from, load_codes(codes)), {}, {U32{}, U32{}},
                                flags);
          };
#ifdef NARROWFLOAT_HAS_AVX2_ENCODERS
          if (std::is_same_v<Decoder, Bfloat16FastCodec> && ByteEncoder::serves(to)) {
            const auto words = [](const std::uint16_t* codes, NeedsFallback&) {
              return load_codes(codes);
            };
            encode_plainly_with<ByteEncoder>(to, source, out, n, words, otherwise);
            return flags;
          }
#endif
          encode_plainly(to, source, out, n, load, otherwise);
          return flags;
        }
        return std::nullopt;
      });
}

Flags round_results(const Codec& codec, const double* from, void* codes, std::size_t n,
                    bool& saw_nonfinite) {
  Flags flags = 0;
  encode_plainly(codec, from, codes, n, from_carrier, [&](const double* in) {
    return encode_results_fully(codec, in, flags, saw_nonfinite);
  });
  return flags;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
