#include "kernels/cast/precision.hpp"

#include <cmath>
#include <limits>
#include <narrowfloat/formats.hpp>

#include "kernels/cast/carrier_cast.hpp"
#include "kernels/stream.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

constexpr std::size_t vectors_a_step = 4;

// Rounds values as the codec does, but leaves them in their carrier, as a code may not fit 16 bits.
template <class Word>
class CarrierRounder {
  using C = Carrier<Word>;
  using Bits = Vector<Word>;
  using Signed = Vector<std::make_signed_t<Word>>;
  using Reals = std::conditional_t<sizeof(Word) == 4, F32, F64>;
  static constexpr int carrier_exponent_bits = C::width - 1 - C::mantissa_bits;

  // The sign stays in the carrier, so the format has none.
  NARROWFLOAT_INLINE static Format format_of(int exponent_bits, int mantissa_bits) {
    return {"", exponent_bits, mantissa_bits, (1 << (exponent_bits - 1)) - 1, Sign::none};
  }

  // Magnitudes may be compared as signed, which is quicker on AVX2.
  NARROWFLOAT_INLINE static Signed is_below(Bits size, Word limit) {
    return as<Signed>(size) < splat<Signed>(limit);
  }

  CarrierRounder(const Format& format, RoundingOptions options)
      : rounder_(format, options.flush_subnormals),
        mantissa_bits_(format.mantissa_bits),
        dropped_(static_cast<Word>(C::mantissa_bits - format.mantissa_bits)),
        rebias_(C::power_of_two(-format.bias)),
        smallest_normal_(C::power_of_two(format.min_exponent())),
        largest_(C::power_of_two(format.bias + 1) - (C::one << dropped_)),
        least_ordinary_(format.bias == C::bias && !options.flush_subnormals ? 0 : smallest_normal_),
        least_exact_(dropped_ == 0 ? smallest_normal_ : C::infinity),
        first_kept_(C::infinity + options.saturate) {
    // An overflow gives infinity in the same modes as it does in any format that has one.
    static constexpr Codec model(format_named("bfloat16"));
    const auto overflow_of = [&](double huge) {
      const bool is_infinite = std::isinf(model.to_double(model.from_double(huge, options).code));
      return is_infinite ? C::infinity : largest_;
    };
    positive_overflow_ = overflow_of(std::numeric_limits<double>::max());
    negative_overflow_ = overflow_of(std::numeric_limits<double>::lowest());
  }

 public:
  CarrierRounder(Precision precision, RoundingOptions options)
      : CarrierRounder(format_of(precision.exponent_bits, precision.mantissa_bits), options) {}

  // Asks for the fallback unless every value of a step is zero or well within the normal range.
  NARROWFLOAT_INLINE void require_ordinary(const Word* values, NeedsFallback& fallback) const {
    // The upper words decide: 32-bit minimum and maximum exist on every target.
    U32 most{}, least = ~U32{};
    NARROWFLOAT_UNROLL
    for (std::size_t k = 0; k < vectors_a_step; ++k) {
      const Bits size = load<Bits>(values + k * lanes<Word>) & C::magnitude;
      most = lane_max(most, as<U32>(size));
      least = lane_min(least, as<U32>(size - 1));
    }
    constexpr Word lower_word = ~Word{0} >> 16 >> 16;
    fallback.if_greater(most, as<U32>(splat<Bits>((largest_ & ~lower_word) - 1)));
    fallback.if_greater(as<U32>(splat<Bits>(least_ordinary_)), least);
  }

  // Ordinary values all drop the same bits, as they would in a format with the carrier's exponent.
  // With that exponent as a constant, the compiler removes most of the Rounder.
  NARROWFLOAT_INLINE Bits ordinary(Bits bits, Rounding rounding, Bits random) const {
    const Rounder<Word> rounder(format_of(carrier_exponent_bits, mantissa_bits_), false);
    return rounder.magnitude(bits, rounding, random) << splat<Bits>(dropped_) | (bits & C::sign);
  }

  // For every value. Sets the lanes of `overflowed` in which a finite value rounds past the
  // largest.
  NARROWFLOAT_INLINE Bits any(Bits bits, Rounding rounding, Bits random, Bits& overflowed) const {
    const Bits size = bits & C::magnitude;
    const Bits code = rounder_.magnitude(bits, rounding, random) << splat<Bits>(dropped_);
    // 0.m * 2^e is 1.m * 2^e - 2^e, as in Codec::decode.
    const Bits leading_one = splat<Bits>(smallest_normal_);
    const Bits small = as<Bits>(as<Reals>(leading_one | code) - as<Reals>(leading_one));
    Bits rounded = is_below(code, C::one << C::mantissa_bits) ? small : code + rebias_;
    rounded = is_below(size, least_exact_) ? rounded : size;

    const Signed overflows = ~is_below(rounded, largest_ + 1) & is_below(size, first_kept_);
    overflowed |= as<Bits>(overflows);
    Bits beyond = splat<Bits>(positive_overflow_);
    if (rounding == Rounding::up || rounding == Rounding::down)
      beyond = as<Signed>(bits) < 0 ? splat<Bits>(negative_overflow_) : beyond;
    return (overflows ? beyond : rounded) | (bits ^ size);
  }

 private:
  Rounder<Word> rounder_;
  int mantissa_bits_;
  Word dropped_, rebias_, smallest_normal_, largest_, least_ordinary_;
  Word least_exact_;  // the Rounder must drop a bit, so values that drop none go around it
  Word first_kept_;   // NaN passes through, and so does infinity unless it saturates
  Word positive_overflow_, negative_overflow_;
};

// The random bits for vector `k` of a step. Modes that need none have no array of them.
template <class Word>
NARROWFLOAT_INLINE Vector<Word> load_random(std::size_t) {
  return Vector<Word>{};
}

template <class Word>
NARROWFLOAT_INLINE Vector<Word> load_random(std::size_t k, const std::uint32_t* random) {
  if constexpr (sizeof(Word) == 4) {
    return load<U32>(random + k * lanes<Word>);
  } else {
    const Pair<U64> words = widen(load<U32>(random + k / 2 * lanes<std::uint32_t>));
    return (k % 2 ? words.high : words.low) << 32;
  }
}

template <class Word, Rounding rounding>
Flags round_in_mode(Precision precision, RoundingOptions options, const void* from,
                    const std::uint32_t* random, void* to, std::size_t n) {
  using Bits = Vector<Word>;
  const CarrierRounder<Word> rounder(precision, options);
  Bits overflowed{};
  constexpr std::size_t step = vectors_a_step * lanes<Word>;
  const auto any = [rounder, &overflowed](std::size_t, Word* out, const Word* in, auto... noise)
                       NARROWFLOAT_BODY {
                         Bits raised{};
                         for (std::size_t i = 0; i < step; i += lanes<Word>) {
                           const Bits words = load_random<Word>(i / lanes<Word>, noise...);
                           store(out + i, rounder.any(load<Bits>(in + i), rounding, words, raised));
                         }
                         overflowed |= raised;
                       };
  const auto always_any = [any](NeedsFallback&, auto... arguments) NARROWFLOAT_BODY {
    any(arguments...);
    return never;
  };
  // The Rounder is right to truncate even where it drops no bits.
  const bool drops_bits = precision.mantissa_bits < Carrier<Word>::mantissa_bits;
  const auto ordinary = [rounder]<bool rounds>(std::bool_constant<rounds>) {
    return [rounder](NeedsFallback& fallback, std::size_t, Word* out, const Word* in, auto... noise)
               NARROWFLOAT_BODY {
                 rounder.require_ordinary(in, fallback);
                 Bits results[vectors_a_step];
                 NARROWFLOAT_UNROLL
                 for (std::size_t k = 0; k < vectors_a_step; ++k) {
                   results[k] = rounder.ordinary(load<Bits>(in + k * lanes<Word>),
                                                 rounds ? rounding : Rounding::toward_zero,
                                                 load_random<Word>(k, noise...));
                 }
                 return [=]() NARROWFLOAT_BODY {
                   NARROWFLOAT_UNROLL
                   for (std::size_t k = 0; k < vectors_a_step; ++k)
                     store(out + k * lanes<Word>, results[k]);
                 };
               };
  };
  const auto run = [&](auto... noise) {
    auto* const out = static_cast<Word*>(to);
    const auto* const in = static_cast<const Word*>(from);
    // With few exponent bits, most vectors hold a subnormal or an overflow.
    if (precision.exponent_bits < 5) {
      stream<step>(n, always_any, never, out, in, noise...);
    } else if (drops_bits) {
      stream<step>(n, ordinary(std::true_type{}), any, out, in, noise...);
    } else {
      stream<step>(n, ordinary(std::false_type{}), any, out, in, noise...);
    }
  };
  if constexpr (rounding == Rounding::stochastic) {
    run(random);
  } else {
    run();
  }
  return or_lanes(overflowed) && !options.saturate ? flag::overflow : 0;
}

template <class Word>
constexpr decltype(&round_in_mode<Word, Rounding::up>) by_rounding[] = {
    round_in_mode<Word, Rounding::nearest_even>, round_in_mode<Word, Rounding::nearest_away>,
    round_in_mode<Word, Rounding::toward_zero>,  round_in_mode<Word, Rounding::up>,
    round_in_mode<Word, Rounding::down>,         round_in_mode<Word, Rounding::odd>,
    round_in_mode<Word, Rounding::stochastic>};

Flags round_to(Precision precision, RoundingOptions options, Element::Kind carrier,
               const void* from, const std::uint32_t* random, void* to, std::size_t n) {
  const bool is_single = carrier == Element::float32;
  // In the carrier's own format, not even a subnormal drops a bit.
  if (1 + precision.exponent_bits + precision.mantissa_bits == (is_single ? 32 : 64))
    options.rounding = Rounding::toward_zero;
  const auto* const kernels = is_single ? by_rounding<std::uint32_t> : by_rounding<std::uint64_t>;
  return kernels[static_cast<int>(options.rounding)](precision, options, from, random, to, n);
}

Flags encode(const Conversion& conversion, const void* from, const std::uint32_t* random, void* to,
             std::size_t n) {
  const auto encode_as = [&]<class Real>(Real) {
    return encode_with_bits(*conversion.to.codec, static_cast<const Real*>(from), to, n,
                            conversion.options, random);
  };
  return conversion.from.kind == Element::float32 ? encode_as(float{}) : encode_as(double{});
}

void round_to_whole(Element::Kind carrier, void* values, const std::uint32_t* random,
                    std::size_t n) {
  const auto round_as = [&]<class Real>(Real) {
    Real* const x = static_cast<Real*>(values);
    for (std::size_t i = 0; i < n; ++i) {
      const Real whole = std::trunc(x[i]);
      const bool carries = std::abs(x[i] - whole) >= 1 - random[i] * 0x1p-32;
      x[i] = whole + std::copysign(carries ? Real{1} : Real{0}, x[i]);
    }
  };
  if (carrier == Element::float32) return round_as(float{});
  carrier == Element::float64 ? round_as(double{}) : round_as(LongDouble{});
}

void draw_bits(std::uint64_t seed, std::uint64_t index, int count, std::uint32_t* random,
               std::size_t n) {
  const std::uint32_t kept = ~0u << (32 - count);
  for (std::size_t done = 0, run; done < n; done += run) {
    const RandomBits source(seed, index + done);
    const std::uint64_t until_reseed = 1 + std::uint64_t{~static_cast<std::uint32_t>(index + done)};
    run = lane_min<std::uint64_t>(n - done, until_reseed);
    for (std::size_t i = 0; i < run; i += 2 * lanes<std::uint32_t>) {
      const Pair<U32> words = source.pair_at(i);
      store(random + done + i, Pair<U32>{words.low & kept, words.high & kept});
    }
  }
}

void read_bits(Element element, const void* from, std::uint32_t* random, std::size_t n) {
  const auto read_as = [&, shift = 32 - element.bits]<class Integer>(Integer) {
    const auto* const in = static_cast<const Unaligned<Integer>*>(from);
    for (std::size_t i = 0; i < n; ++i) random[i] = std::uint32_t{in[i].value} << shift;
  };
  if (element.size() == 1) return read_as(std::uint8_t{});
  element.size() == 2 ? read_as(std::uint16_t{}) : read_as(std::uint32_t{});
}

constexpr PrecisionKernels precision_kernels{round_to, encode, round_to_whole, draw_bits,
                                             read_bits};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(PrecisionKernels, NARROWFLOAT_TARGET::precision_kernels);
}
