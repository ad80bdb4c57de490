#include "kernels/carrier_cast.hpp"

#include "kernels/coder.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

NARROWFLOAT_INLINE void store_values(float* to, Floats values) { store(to, values); }
NARROWFLOAT_INLINE void store_values(double* to, Floats values) {
  store(to, widen(values.low));
  store(to + lanes<float>, widen(values.high));
}

template <class Real>
void decode_all(const Codec& codec, const void* codes, Real* to, std::size_t n) {
  with_coder_type(codec, [&]<class Best>(std::type_identity<Best>) {
    using Code = typename Best::Code;
    // A cast to float32 keeps a NaN's bits, as np.float16's does.
    constexpr bool would_quiet = std::is_same_v<Best, HalfCoder> && sizeof(Real) == 4;
    const std::conditional_t<would_quiet, GeneralCoder<Code>, Best> coder{codec};
    const auto body = [&](std::size_t, Real* out, const Code* in)
                          NARROWFLOAT_BODY { store_values(out, coder.decode(load_codes(in))); };
    stream<step>(n, body, to, static_cast<const Code*>(codes));
  });
}

// `step` values as float32 that round to the format as the originals do, if there are such.
NARROWFLOAT_INLINE bool try_load(const float* from, Floats& values) {
  values = load_pair<F32>(from);
  return true;
}

NARROWFLOAT_INLINE bool try_load(const double* from, Floats& values) {
  // Folding the bits that float32 drops into its lowest one makes the conversion exact, for zero
  // and between float32's smallest normal and its largest value.
  constexpr std::uint64_t dropped = (std::uint64_t{1} << 29) - 1;
  U64 largest{}, smallest = ~U64{};
  const auto folded = [&](std::size_t quarter) NARROWFLOAT_BODY {
    const U64 bits = load<U64>(from + quarter * lanes<double>);
    // Only the upper words are compared: 32-bit minimum and maximum exist on every target.
    const U64 doubled = bits << 1;
    largest = as<U64>(lane_max(as<U32>(largest), as<U32>(doubled)));
    smallest = as<U64>(lane_min(as<U32>(smallest), as<U32>(doubled - 1)));
    return as<F64>((bits | ((bits & dropped) + dropped)) & ~dropped);
  };
  values = {narrow(folded(0), folded(1)), narrow(folded(2), folded(3))};
  const U32 top = as<U32>(splat<U64>((Float64::power_of_two(128) << 1) - 1));
  const U32 bottom = as<U32>(splat<U64>(Float64::power_of_two(-126) << 1));
  return !any_greater(as<U32>(largest), top) && !any_greater(bottom, as<U32>(smallest));
}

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
                                        RoundingOptions options, U32 random_low, U32 random_high,
                                        Flags& flags) {
  return encode_doubles(from, {random_low, random_high}, flags,
                        [&](U64 bits, U64 noise) { return codec.encode(bits, options, noise); });
}

[[gnu::noinline]] U16 encode_step_fully(const Codec& codec, const float* from,
                                        RoundingOptions options, U32 random_low, U32 random_high,
                                        Flags& flags) {
  const Floats values = load_pair<F32>(from);
  return narrow(encode_fully(codec, values.low, options, random_low, flags),
                encode_fully(codec, values.high, options, random_high, flags));
}

[[gnu::noinline]] U16 encode_results_fully(const Codec& codec, const double* from, Flags& flags,
                                           bool& saw_nonfinite) {
  return encode_doubles(from, {U32{}, U32{}}, flags, [&](U64 bits, U64) {
    saw_nonfinite |= any_greater(bits & Float64::magnitude, splat<U64>(Float64::infinity - 1));
    return codec.encode_result(bits);
  });
}

// Rounding to nearest with no options. `otherwise` handles the vectors that the coder declines.
template <class Real, class Otherwise>
void encode_plainly(const Codec& codec, const Real* from, void* codes, std::size_t n,
                    Otherwise otherwise) {
  with_coder_type(codec, [&]<class Coder>(std::type_identity<Coder>) {
    using Code = typename Coder::Code;
    const Coder coder{codec};
    const auto body = [&](std::size_t, Code* out, const Real* in) NARROWFLOAT_BODY {
      Floats values;
      U16 rounded;
      if (!try_load(in, values) || !coder.try_encode(values, rounded)) [[unlikely]] {
        rounded = otherwise(in);
      }
      store_codes(out, rounded);
    };
    stream<step>(n, body, static_cast<Code*>(codes), from);
  });
}

template <Rounding rounding, class Code, class Real>
Flags encode_with_options(const Codec& codec, const Real* from, Code* codes, std::size_t n,
                          RoundingOptions options, RandomBits random) {
  constexpr bool stochastic = rounding == Rounding::stochastic;
  const GeneralCoder<Code> coder(codec, {rounding, options.saturate, options.flush_subnormals});
  Flags flags = 0;
  const auto body = [&](std::size_t index, Code* out, const Real* in) NARROWFLOAT_BODY {
    const Pair<U32> noise = stochastic ? random.pair_at(index) : Pair<U32>{U32{}, U32{}};
    // Folding a double's low bits would change the odds that they stand for.
    constexpr bool may_fold = !stochastic || sizeof(Real) == 4;
    Floats values;
    U16 rounded;
    if (!may_fold || !try_load(in, values) || !coder.try_encode(values, rounded, noise))
        [[unlikely]] {
      rounded = encode_step_fully(codec, in, options, noise.low, noise.high, flags);
    }
    store_codes(out, rounded);
  };
  stream<step>(n, body, codes, from);
  return flags;
}

template <class Real>
Flags encode_all(const Codec& codec, const Real* from, void* codes, std::size_t n,
                 RoundingOptions options, const RandomBits& random) {
  Flags flags = 0;
  if (options.rounding == Rounding::nearest_even && !options.saturate &&
      !options.flush_subnormals) {
    encode_plainly(codec, from, codes, n, [&](const Real* in) {
      return encode_step_fully(codec, in, {}, U32{}, U32{}, flags);
    });
    return flags;
  }
  return with_code_type(codec, [&]<class Code>(Code) {
    using enum Rounding;
    constexpr Flags (*by_rounding[])(const Codec&, const Real*, Code*, std::size_t, RoundingOptions,
                                     RandomBits) = {
        encode_with_options<nearest_even>, encode_with_options<nearest_away>,
        encode_with_options<toward_zero>,  encode_with_options<up>,
        encode_with_options<down>,         encode_with_options<odd>,
        encode_with_options<stochastic>};
    return by_rounding[static_cast<int>(options.rounding)](codec, from, static_cast<Code*>(codes),
                                                           n, options, random);
  });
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

Flags round_results(const Codec& codec, const double* from, void* codes, std::size_t n,
                    bool& saw_nonfinite) {
  Flags flags = 0;
  encode_plainly(codec, from, codes, n, [&](const double* in) {
    return encode_results_fully(codec, in, flags, saw_nonfinite);
  });
  return flags;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
