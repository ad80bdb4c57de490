// Sums, extremes, and the row step of a reduction along an outer axis.
#include "kernels/codec/fast_codec.hpp"
#include "kernels/codec/order.hpp"
#include "kernels/reduce/interface.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// `decode` gives the `step` values that start at a pointer.
template <class Code, class Decode>
double sum_with(const Code* codes, std::size_t n, Decode decode) {
  // A float32 lane takes at most 16 terms before it moves to float64. Negative zero adds nothing.
  constexpr std::size_t chains = 4, run = 16 * chains * step;
  const F32 nothing = splat<F32>(-0.0f);
  F64 total = splat<F64>(-0.0);
  const auto flush = [&](F32 partial) NARROWFLOAT_BODY {
    const Pair<F64> wide = widen(partial);
    total += wide.low + wide.high;
  };

  std::size_t i = 0;
  while (n - i >= chains * step) {
    Floats sums[chains];
    for (Floats& sum : sums) sum = {nothing, nothing};
    for (const std::size_t end = lane_min(n, i + run); i + chains * step <= end;) {
#pragma GCC unroll 4
      for (Floats& sum : sums) {
        prefetch(codes + i);
        const Floats values = decode(codes + i);
        sum = {sum.low + values.low, sum.high + values.high};
        i += step;
      }
    }
    flush((sums[0].low + sums[0].high) + (sums[1].low + sums[1].high));
    flush((sums[2].low + sums[2].high) + (sums[3].low + sums[3].high));
  }

  F32 rest = nothing;
  for (; i + step <= n; i += step) {
    const Floats values = decode(codes + i);
    rest += values.low + values.high;
  }
  if (i < n) {
    Padded<const Code, step> last(codes + i, n - i);
    const Floats values = decode(last.data());
    const I32 count = splat<I32>(n - i) - lane_indices<I32>();
    rest += (count > 0 ? values.low : nothing) + (count > int{step / 2} ? values.high : nothing);
  }
  flush(rest);
  return fold_lanes(total, [](auto a, auto b) { return a + b; });
}

double sum(const Codec& codec, const void* codes, std::size_t n) {
  return with_fast_codec(codec, [&]<class FastCodec>(std::type_identity<FastCodec>) {
    return sum_with(static_cast<const typename FastCodec::Code*>(codes), n,
                    [&, fast_codec = FastCodec(codec)](const auto* at)
                        NARROWFLOAT_BODY { return decode(fast_codec, codec, at); });
  });
}

double sum_floats(const float* values, std::size_t n) {
  return sum_with(values, n, [](const float* at) NARROWFLOAT_BODY { return load_pair<F32>(at); });
}

template <class Code>
Extreme extreme_of(const Codec& codec, Fold fold, const Code* codes, std::size_t n) {
  using V = Vector<Code>;
  constexpr std::size_t width = lanes<Code>, run = 64 * width;
  const bool nan_wins = fold == Fold::maximum || fold == Fold::minimum;
  const Order<V> order(codec, fold == Fold::minimum || fold == Fold::fmin,
                       !nan_wins && codec.format.has_nan());
  const V nan_key = nan_wins ? ~V{} : V{};
  const auto keys_at = [&](const Code* at) NARROWFLOAT_BODY {
    prefetch(at);
    const V vector = load<V>(at);
    return order.is_nan(vector) ? nan_key : order.key(vector);
  };
  const auto greatest = [](V keys) {
    return fold_lanes(keys, [](auto a, auto b) { return lane_max(a, b); });
  };

  // A last, short vector is read so as to overlap the one before it, or from a padded copy.
  Padded<const Code, width> padded(codes, lane_min(n, width));
  if (n < width) codes = padded.data(), n = width;

  V best{};
  std::size_t best_run = 0;
  for (std::size_t start = 0; start < n; start += run) {
    const std::size_t end = lane_min(n, start + run);
    V even = keys_at(codes + end - width), odd = even;
    std::size_t i = start;
    for (; i + 2 * width <= end; i += 2 * width) {
      even = lane_max(even, keys_at(codes + i));
      odd = lane_max(odd, keys_at(codes + i + width));
    }
    if (i + width <= end) even = lane_max(even, keys_at(codes + i));
    even = lane_max(even, odd);
    if (any_greater(even, best)) best = splat<V>(greatest(even)), best_run = start;
  }

  for (std::size_t i = best_run;; i += width) {
    const std::size_t at = lane_min(i, n - width);
    const V countdown = keys_at(codes + at) == best ? splat<V>(width) - lane_indices<V>() : V{};
    if (any_greater(countdown, V{})) return {best[0], at + width - greatest(countdown)};
  }
}

Extreme extreme(const Codec& codec, Fold fold, const void* codes, std::size_t n) {
  return with_code_type(codec, [&]<class Code>(Code) {
    return extreme_of(codec, fold, static_cast<const Code*>(codes), n);
  });
}

template <class FastCodec, class Combine>
Flags fold_row_with(const Codec& codec, const void* row, void* out, float* totals,
                    std::uint16_t* written, std::size_t n, Combine combine) {
  using Code = typename FastCodec::Code;
  const FastCodec fast_codec{codec};
  const auto write = [](Floats total, U16 rounded, Code* to, float* wide, std::uint16_t* last)
                         NARROWFLOAT_BODY {
                           store(wide, total);
                           store(last, rounded);
                           store_codes(to, rounded);
                         };
  const auto fast = [=](NeedsFallback& fallback, std::size_t, Code* result, const Code* stored,
                        const Code* terms, float* total, std::uint16_t* last) NARROWFLOAT_BODY {
    prefetch(terms);
    fallback.if_greater(load_codes(stored) ^ load<U16>(last), U16{});
    const Floats after =
        on_both(combine, load_pair<F32>(total), fast_codec.decode(terms, fallback));
    const U16 rounded = fast_codec.encode(after, fallback);
    return [=]() NARROWFLOAT_BODY { write(after, rounded, result, total, last); };
  };
  Flags flags = 0;
  const auto slow = [&](std::size_t, Code* result, const Code* stored, const Code* terms,
                        float* total, std::uint16_t* last) {
    const Floats before =
        on_both([](U32 changed, F32 fresh, F32 kept) { return changed != 0 ? fresh : kept; },
                widen(load_codes(stored) ^ load<U16>(last)), decode(fast_codec, codec, stored),
                load_pair<F32>(total));
    const Floats term = decode(fast_codec, codec, terms), after = on_both(combine, before, term);
    write(after, encode_result_fully(codec, after, before, term, flags), result, total, last);
  };
  stream<step>(n, fast, slow, static_cast<Code*>(out), static_cast<const Code*>(out),
               static_cast<const Code*>(row), totals, written);
  return flags;
}

Flags fold_row(const Codec& codec, Fold fold, const void* row, void* out, float* totals,
               std::uint16_t* written, std::size_t n) {
  return with_fast_codec(codec, [&]<class FastCodec>(std::type_identity<FastCodec>) {
    const auto with = [&](auto combine) {
      return fold_row_with<FastCodec>(codec, row, out, totals, written, n, combine);
    };
    return fold == Fold::sum ? with([](F32 a, F32 b) { return a + b; })
                             : with([](F32 a, F32 b) { return a * b; });
  });
}

constexpr ReduceKernels reduce_kernels{sum, sum_floats, extreme, fold_row};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(ReduceKernels, NARROWFLOAT_TARGET::reduce_kernels);
}
