// Sums, sums of squares and extremes of each row or each column of a block.
#include <optional>

#include "kernels/cast/convert_and_copy.hpp"
#include "kernels/codec/fast_codec.hpp"
#include "kernels/reduce/byte_sums.hpp"
#include "kernels/reduce/candidates.hpp"
#include "kernels/reduce/interface.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

static_assert(SummaryKernels::padding >= step);

using Doubles = Pair<F64>;

constexpr std::size_t cache_line = 64;

// Sources give the `step` values that start at an address, in order.
struct Float32Source {
  using Code = float;
  NARROWFLOAT_INLINE static Floats read(const Code* at) { return load_pair<F32>(at); }
};

struct Bfloat16Source {
  using Code = std::uint16_t;
  static constexpr Code infinity = 0x7f80;
  NARROWFLOAT_INLINE static Floats decode(U16 codes) { return decode_bfloat16(codes); }
  NARROWFLOAT_INLINE static Floats read(const Code* at) { return decode(load<U16>(at)); }
};

struct HalfSource {
  using Code = std::uint16_t;
  [[maybe_unused]] static constexpr Code infinity = 0x7c00;
  NARROWFLOAT_INLINE static Floats decode(U16 codes) { return from_half(codes); }
  NARROWFLOAT_INLINE static Floats read(const Code* at) { return load_half(at); }
};

// Where the order is free, bfloat16 is read as the even values and the odd, which needs no shuffle.
template <class Source>
constexpr bool can_split = std::is_same_v<Source, Bfloat16Source>;

template <class Source>
NARROWFLOAT_INLINE Floats read_in_any_order(const typename Source::Code* at) {
  if constexpr (!can_split<Source>) return Source::read(at);
  const U32 pairs = load<U32>(at);
  return {as<F32>(pairs << 16), as<F32>(pairs & 0xffff0000)};
}

// The last `count` elements of a row, followed by anything.
template <class Source>
NARROWFLOAT_INLINE Floats read_end(const typename Source::Code* at, std::size_t count,
                                   const char* readable_end) {
  if (readable_end - reinterpret_cast<const char*>(at) >= std::ptrdiff_t{step * sizeof *at})
      [[likely]]
    return Source::read(at);
  return Source::read(Padded<const typename Source::Code, step>(at, count).data());
}

// A running total in each lane of a vector of floats.
template <Summary summary, bool skips_nan>
class Tally {
 public:
  static constexpr bool is_wide =
      summary == Summary::wide_sum || summary == Summary::squared_distances;
  static constexpr bool is_extreme = summary == Summary::maximum || summary == Summary::minimum;
  static constexpr double neutral = neutral_of(summary, skips_nan);

  template <class V>
  NARROWFLOAT_INLINE static V merge(V total, V other) {
    return merge_totals(summary, skips_nan, total, other);
  }

  NARROWFLOAT_INLINE void take(F32 values, Doubles centers) {
    take(values, centers, [](auto term, auto) NARROWFLOAT_BODY { return term; });
  }

  // Only the lanes below `count`.
  NARROWFLOAT_INLINE void take_first(int count, F32 values, Doubles centers) {
    take(values, centers, [count]<class V>(V term, int first_lane) NARROWFLOAT_BODY {
      return lane_indices<V>() < splat<V>(count - first_lane) ? term : splat<V>(neutral);
    });
  }

  NARROWFLOAT_INLINE void join(const Tally& other) {
    narrow_ = merge(narrow_, other.narrow_);
    wide_ = {merge(wide_.low, other.wide_.low), merge(wide_.high, other.wide_.high)};
  }

  // Turns narrow tallies of the even and the odd columns into those of the first and second half.
  NARROWFLOAT_INLINE static void put_in_order(Tally& even, Tally& odd) {
    const Floats ordered = interleave(even.narrow_, odd.narrow_);
    even.narrow_ = ordered.low, odd.narrow_ = ordered.high;
  }

  NARROWFLOAT_INLINE Doubles totals() const { return is_wide ? wide_ : widen(narrow_); }

 private:
  template <class V>
  NARROWFLOAT_INLINE static V term_of(V value, V center) {
    V term = value;
    if constexpr (summary == Summary::squares) term = value * value;
    if constexpr (summary == Summary::squared_distances) term = (value - center) * (value - center);
    if constexpr (summary == Summary::magnitudes) term = lane_max(value, -value) + 0;
    if constexpr (summary == Summary::count) term = splat<V>(1);
    return skips_nan && !is_extreme ? (value == value ? term : splat<V>(neutral)) : term;
  }

  template <class Keep>
  NARROWFLOAT_INLINE void take(F32 values, Doubles centers, Keep keep) {
    if constexpr (is_wide) {
      const Doubles wide = widen(values);
      wide_.low += keep(term_of(wide.low, centers.low), 0);
      wide_.high += keep(term_of(wide.high, centers.high), int{lanes<double>});
    } else {
      narrow_ = merge(narrow_, keep(term_of(values, F32{}), 0));
    }
  }

  F32 narrow_ = splat<F32>(neutral);
  Doubles wide_{splat<F64>(neutral), splat<F64>(neutral)};
};

template <class T>
NARROWFLOAT_INLINE F64 in_one_vector(const T& tally) {
  const Doubles totals = tally.totals();
  return T::merge(totals.low, totals.high);
}

// Decodes, in each lane, the candidate that is the tally's extreme or a NaN.
template <class Source, class T>
NARROWFLOAT_INLINE void take_best(const Candidates<std::uint16_t>& seen, T& low, T& high) {
  const U16 top_positive = as<U16>(seen.signed_max), top_negative = seen.max;
  U16 chosen;
  if constexpr (T::neutral < 0) {  // a maximum
    chosen = seen.signed_max >= 0 ? top_positive : seen.min;
    chosen = top_negative > splat<U16>(0x8000 | Source::infinity) ? top_negative : chosen;
  } else {
    chosen = as<I16>(top_negative) < 0 ? top_negative : seen.min;
    chosen = seen.signed_max > splat<I16>(Source::infinity) ? top_positive : chosen;
  }
  const Floats values = Source::decode(chosen);
  low.take(values.low, {F64{}, F64{}}), high.take(values.high, {F64{}, F64{}});
}

template <class Source, class T>
constexpr bool works_on_codes = T::is_extreme && sizeof(typename Source::Code) == 2;

// Several tallies side by side hide the latency of an addition.
constexpr std::size_t chains = 4, stride_of_chains = chains * step;

// Of a row whose length is a multiple of `stride_of_chains`.
template <class Source, class T>
[[gnu::noinline]] F64 long_row_total(const typename Source::Code* row, std::size_t n, F64 center) {
  // A float32 lane takes at most 16 terms before it moves to float64.
  constexpr std::size_t run = 16 * stride_of_chains;
  F64 total = splat<F64>(T::neutral);
  for (std::size_t i = 0; i < n;) {
    T low[chains], high[chains];
    for (const std::size_t end = lane_min(n, i + run); i < end;) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < chains; ++k, i += step) {
        if (k * step * sizeof *row % cache_line == 0) prefetch(row + i, reduction_prefetch);
        const Floats values = read_in_any_order<Source>(row + i);
        low[k].take(values.low, {center, center});
        high[k].take(values.high, {center, center});
      }
    }
#pragma GCC unroll 4
    for (std::size_t k = 0; k < chains; ++k) low[k].join(high[k]);
    low[0].join(low[1]), low[2].join(low[3]), low[0].join(low[2]);
    total = T::merge(total, in_one_vector(low[0]));
  }
  return total;
}

template <class Source, class T, bool is_short>
NARROWFLOAT_INLINE F64 row_total(const Rows& rows, const char* start, F64 center) {
  const auto* row = reinterpret_cast<const typename Source::Code*>(start);
  T tally;
  if constexpr (is_short) {
    prefetch(row);
    tally.take_first(static_cast<int>(rows.width),
                     read_end<Source>(row, rows.width, rows.readable_end).low, {center, center});
    return in_one_vector(tally);
  }
  T second;
  if constexpr (works_on_codes<Source, T>) {
    if (rows.width >= step) {
      take_best<Source>(candidates_of(row, rows.width), tally, second);
      tally.join(second);
      return in_one_vector(tally);
    }
  }
  // The row is read from start to end, so that the prefetches are ahead of every load.
  std::size_t i = rows.width / stride_of_chains * stride_of_chains;
  const F64 long_part = i == 0 ? splat<F64>(T::neutral) : long_row_total<Source, T>(row, i, center);
  for (; i + step <= rows.width; i += step) {
    prefetch(row + i, reduction_prefetch);
    const Floats values = read_in_any_order<Source>(row + i);
    tally.take(values.low, {center, center}), second.take(values.high, {center, center});
  }
  if (const auto rest = static_cast<int>(rows.width - i)) {
    prefetch(row + i, reduction_prefetch);
    const Floats values = read_end<Source>(row + i, rows.width - i, rows.readable_end);
    tally.take_first(rest, values.low, {center, center});
    second.take_first(rest - int{lanes<float>}, values.high, {center, center});
  }
  tally.join(second);
  return T::merge(in_one_vector(tally), long_part);
}

// Adding up the lanes of one vector takes as long as doing so for a whole group of vectors at once.
template <class Source, class T, bool is_short>
void summarize_row_groups(Rows rows, const double* centers, double* totals) {
  constexpr std::size_t group = lanes<double>;
  for (std::size_t first = 0; first < rows.count; first += group) {
    F64 parts[group];
    const std::size_t count = lane_min(group, rows.count - first);
    for (std::size_t r = 0; r < count; ++r) {
      const char* row = rows.data + static_cast<std::ptrdiff_t>(first + r) * rows.stride;
      parts[r] = row_total<Source, T, is_short>(rows, row, splat<F64>(centers[first + r]));
    }
    for (std::size_t r = count; r < group; ++r) parts[r] = splat<F64>(T::neutral);
    // Each round halves the vectors, and the lanes that belong to one row.
#pragma GCC unroll 3
    for (std::size_t left = group / 2; left > 0; left /= 2) {
#pragma GCC unroll 4
      for (std::size_t r = 0; r < left; ++r) {
        const Doubles halves = deinterleave(Doubles{parts[2 * r], parts[2 * r + 1]});
        parts[r] = T::merge(halves.low, halves.high);
      }
    }
    store(totals + first, T::merge(load<F64>(totals + first), parts[0]));
  }
}

template <class Source, class T>
void summarize_rows(const Rows& rows, const double* centers, double* totals) {
  (rows.width <= lanes<float> ? summarize_row_groups<Source, T, true>
                              : summarize_row_groups<Source, T, false>)(rows, centers, totals);
}

template <class Source, class T>
void summarize_columns(const Rows& shared, const double* centers, double* totals) {
  using Code = typename Source::Code;
  const Rows rows = shared;
  // Each row of a band is a stream for the processor to follow, unless the rows are short.
  const std::size_t band = rows.width <= 512 ? 32 : works_on_codes<Source, T> ? 16 : 8;
  const std::ptrdiff_t next_band = static_cast<std::ptrdiff_t>(band) * rows.stride;
  for (std::size_t first = 0; first < rows.count; first += band) {
    const std::size_t count = lane_min(band, rows.count - first);
    const char* const top = rows.data + static_cast<std::ptrdiff_t>(first) * rows.stride;
    const auto take_columns = [&](std::size_t i, bool is_split, auto read) NARROWFLOAT_BODY {
      const std::size_t middle = i + lanes<float>;
      const Doubles low_centers = load_pair<F64>(centers + i),
                    high_centers = load_pair<F64>(centers + middle);
      T low, high;
      const char* at = top + i * sizeof(Code);
      std::size_t r = 0;
      if constexpr (works_on_codes<Source, T>) {
        if (i + step <= rows.width) {
          Candidates<Code> candidates(load<U16>(at));
          for (; r < count; ++r, at += rows.stride)
            prefetch(at, next_band), candidates.see(load<U16>(at));
          take_best<Source>(candidates, low, high);
        }
      }
      const auto take_row = [&](T& first_half, T& second_half) NARROWFLOAT_BODY {
        prefetch(at, next_band);
        const Floats values = read(reinterpret_cast<const Code*>(at));
        first_half.take(values.low, low_centers), second_half.take(values.high, high_centers);
        ++r, at += rows.stride;
      };
      if constexpr (!T::is_wide && !works_on_codes<Source, T>) {
        // Rows take turns between two tallies, so that no addition waits for the one before.
        T other_low, other_high;
#pragma GCC unroll 2
        while (r + 2 <= count) take_row(low, high), take_row(other_low, other_high);
        low.join(other_low), high.join(other_high);
        if (r < count) take_row(low, high);
      } else {
#pragma GCC unroll 4
        while (r < count) take_row(low, high);
      }
      if (is_split) T::put_in_order(low, high);
      const auto add_to = [](double* to, Doubles part) NARROWFLOAT_BODY {
        const Doubles before = load_pair<F64>(to);
        store(to, Doubles{T::merge(before.low, part.low), T::merge(before.high, part.high)});
      };
      add_to(totals + i, low.totals()), add_to(totals + middle, high.totals());
    };
    std::size_t i = 0;
    constexpr bool splits = can_split<Source> && !T::is_wide && !T::is_extreme;
    for (; i + step <= rows.width; i += step) {
      take_columns(i, splits, [](const Code* at) NARROWFLOAT_BODY {
        return splits ? read_in_any_order<Source>(at) : Source::read(at);
      });
    }
    if (i == rows.width) continue;
    take_columns(i, false, [&](const Code* at) NARROWFLOAT_BODY {
      return read_end<Source>(at, rows.width - i, rows.readable_end);
    });
  }
}

// Runs that `sum_as_halves` declines are decoded first. Rows are a vector long or more.
void sum_byte_rows(const Rows& rows, const double* centers, double* totals) {
  constexpr std::size_t counted_run = 256 * vector_bytes;
  std::optional<SumsOfCounts> counts;
  if (rows.width >= counted_run && SumsOfCounts::serves(*rows.element.codec))
    counts.emplace(*rows.element.codec);
  for (std::size_t r = 0; r < rows.count; ++r) {
    const char* const row = rows.data + static_cast<std::ptrdiff_t>(r) * rows.stride;
    for (std::size_t i = 0, n; i < rows.width; i += n) {
      if constexpr (may_use<Feature::vbmi>) {
        if (n = counted_run; counts && rows.width - i >= n) {
          // Counts do not tell which sign a total of zero has.
          if (const double sum = (*counts)(row + i, n); sum != 0 || !std::signbit(totals[r])) {
            totals[r] += sum;
            continue;
          }
        }
      }
      n = lane_min(rows.width - i, longest_byte_run);
      if constexpr (has_half_conversion) {
        if (sum_as_halves(*rows.element.codec, row + i, n, totals[r])) continue;
      }
      alignas(vector_bytes) float values[longest_byte_run + step];
      convert({rows.element, Element::float32}, row + i, values, n);
      const auto* const start = reinterpret_cast<const char*>(values);
      const F64 total = row_total<Float32Source, Tally<Summary::sum, false>, false>(
          {start, Element::float32, 1, n, 0, start + sizeof values}, start, splat<F64>(centers[r]));
      totals[r] += fold_lanes(total, [](auto a, auto b) { return a + b; });
    }
  }
}

template <Summary summary, bool skips_nan>
SummaryKernels::Kernel kernel_of(Element element, bool by_column) {
  const auto from = [&]<class Source>(Source) -> SummaryKernels::Kernel {
    using T = Tally<summary, skips_nan>;
    return by_column ? summarize_columns<Source, T> : summarize_rows<Source, T>;
  };
  if (element.kind == Element::float32) return from(Float32Source{});
  // The common cases decode in registers. The rest would not repay their code.
  if constexpr (!skips_nan && summary != Summary::wide_sum && summary != Summary::magnitudes &&
                summary != Summary::count) {
    const Format& format = element.codec->format;
    if (format.reads_like(format_named("bfloat16"))) return from(Bfloat16Source{});
    if constexpr (has_half_conversion) {
      if (format.reads_like(format_named("float16"))) return from(HalfSource{});
    }
  }
  return nullptr;
}

SummaryKernels::Kernel kernel_for(Summary summary, bool skips_nan, Element element, bool by_column,
                                  std::size_t width) {
  using enum Summary;
  const bool sums_long_rows = summary == sum && !skips_nan && !by_column && width >= 256;
  if (sums_long_rows && element.codec && shifts_into_half(*element.codec)) return sum_byte_rows;
  const auto with = [&]<Summary known>() {
    return (skips_nan ? kernel_of<known, true> : kernel_of<known, false>)(element, by_column);
  };
  switch (summary) {
    case sum: return with.operator()<sum>();
    case wide_sum: return with.operator()<wide_sum>();
    case squared_distances: return with.operator()<squared_distances>();
    case maximum: return with.operator()<maximum>();
    case minimum: return with.operator()<minimum>();
    case squares: return kernel_of<squares, false>(element, by_column);
    case magnitudes: return kernel_of<magnitudes, false>(element, by_column);
    default: return kernel_of<count, true>(element, by_column);
  }
}

void fill(double* totals, std::size_t n, double value) {
  for (std::size_t j = 0; j < n; ++j) totals[j] = value;
}

void divide(double* totals, std::size_t n, double divisor) {
  for (std::size_t j = 0; j < n; ++j) totals[j] /= divisor;
}

void take_roots(double* totals, std::size_t n) {
  for (std::size_t j = 0; j < n; ++j) totals[j] = __builtin_sqrt(totals[j]);
}

bool all_finite(const double* totals, std::size_t n) {
  // A full exponent field carries into the sign.
  std::uint64_t carries = 0;
  for (std::size_t j = 0; j < n; ++j)
    carries |= (std::bit_cast<std::uint64_t>(totals[j]) & Float64::infinity) + (Float64::one << 52);
  return carries >> 63 == 0;
}

constexpr SummaryKernels summary_kernels{kernel_for, fill, divide, take_roots, all_finite};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(SummaryKernels, NARROWFLOAT_TARGET::summary_kernels);
}
