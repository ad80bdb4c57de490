// Sums, extremes, means, variances and norms, each from one or more passes over a tile's terms.
#include <cmath>

#include "runtime/reduce/in_order.hpp"
#include "runtime/reduce/summarizer.hpp"

namespace narrowfloat::runtime {
namespace {

class TileStatistic {
 public:
  TileStatistic(const Reduction& reduction, const Summarizer& summarizer, const ResultTile& tile,
                std::size_t terms_each)
      : reduction_(reduction),
        summarizer_(summarizer),
        tile_(tile),
        n_(tile.count),
        terms_each_(static_cast<double>(terms_each)) {}

  Flags write() {
    switch (reduction_.statistic) {
      case Statistic::fold: fold(); break;
      case Statistic::mean: mean(); break;
      case Statistic::variance: variance(); break;
      case Statistic::deviation: variance(), take_roots(); break;
      case Statistic::norm: sum_squares(), take_roots(); break;
      case Statistic::sum_of_magnitudes: pass(Summary::magnitudes, totals_); break;
    }
    flags_ |= prepare_for_rounding(reduction_, totals_.values, n_);
    return flags_ | write_doubles(totals_.values, tile_.out, n_);
  }

 private:
  void pass(Summary summary, Totals& into, const Totals* centers = nullptr) const {
    summarizer_.summarize(tile_, {summary, reduction_.skips_nan, centers}, into);
  }

  void fold() {
    const Fold kind = reduction_.operation->fold;
    if (kind == Fold::sum) return sum();
    const Summary summary =
        kind == Fold::maximum || kind == Fold::fmax ? Summary::maximum : Summary::minimum;
    const bool skips_nan = kind == Fold::fmax || kind == Fold::fmin;
    summarizer_.summarize(tile_, {summary, skips_nan, nullptr, reduction_.initial}, totals_);
  }

  void sum() {
    const bool wants_float64 = tile_.out.element.kind == Element::float64;
    const auto add_up = [&](Summary summary) {
      summarizer_.summarize(
          tile_, {summary, reduction_.skips_nan, nullptr, reduction_.initial.value_or(0)}, totals_);
    };
    add_up(wants_float64 ? Summary::wide_sum : Summary::sum);
    if (all_finite(totals_.values, n_)) return;
    // A partial sum may have overflowed float32, so add again in float64, unless NaNs explain it.
    Totals& maxima = spare_;
    pass(Summary::maximum, maxima);
    const auto is_explained = [&](std::size_t j) {
      return std::isfinite(totals_.values[j]) || std::isnan(maxima.values[j]) ||
             std::isnan(reduction_.initial.value_or(0));
    };
    std::size_t j = 0;
    while (j < n_ && is_explained(j)) ++j;
    if (j == n_) return;
    if (!wants_float64 && may_overflow_float32(reduction_)) add_up(Summary::wide_sum);
    for (; j < n_; ++j) {
      if (!is_explained(j) && std::isnan(totals_.values[j])) flags_ |= flag::invalid;
    }
  }

  void divide_by_count(double lost) {
    if (reduction_.skips_nan) {
      for (std::size_t j = 0; j < n_; ++j) {
        const double count = counts_.values[j] - lost;
        if (count <= 0) flags_ |= too_few_terms;
        totals_.values[j] = count > 0 ? totals_.values[j] / count : std::nan("");
      }
      return;
    }
    const double count = std::max(terms_each_ - lost, 0.0);
    for (std::size_t j = 0; count == 0 && j < n_; ++j)
      flags_ |= too_few_terms | (totals_.values[j] == 0 ? flag::invalid : flag::divide_by_zero);
    kernels<SummaryKernels>().divide(totals_.values, n_, count);
  }

  void mean() {
    sum();
    if (reduction_.skips_nan) pass(Summary::count, counts_);
    divide_by_count(0);
  }

  void variance() {
    mean();
    Totals& means = spare_;
    std::copy_n(totals_.values, n_ + SummaryKernels::padding, means.values);
    // An infinite mean comes from an infinite term, and subtracting the two is invalid.
    if (!all_finite(means.values, n_) &&
        std::any_of(means.values, means.values + n_, [](double x) { return std::isinf(x); })) {
      flags_ |= flag::invalid;
    }
    pass(Summary::squared_distances, totals_, &means);
    divide_by_count(reduction_.lost_degrees);
  }

  void sum_squares() {
    pass(Summary::squares, totals_);
    // float64 is needed if a square may have overflowed float32, or been lost below it.
    const Codec& codec = *tile_.terms.element.codec;
    const auto is_safe = [](double total) { return total > 0x1p-80 && total < 0x1p127; };
    if ((codec.format.max_exponent() > 32 || codec.min_exponent < -32) &&
        !std::all_of(totals_.values, totals_.values + n_, is_safe)) {
      pass(Summary::squared_distances, totals_);
    }
  }

  void take_roots() { kernels<SummaryKernels>().take_roots(totals_.values, n_); }

  const Reduction& reduction_;
  const Summarizer& summarizer_;
  const ResultTile& tile_;
  const std::size_t n_;
  const double terms_each_;
  Flags flags_ = 0;
  Totals totals_, counts_, spare_;
};

const char* end_of_terms(Reduction& reduction) {
  const char* end = reduction.terms + reduction.term_element.size();
  for (Dimensions* dimensions : {&reduction.kept, &reduction.reduced}) {
    for (const Dimension& each : *dimensions) {
      if (each.n != 0 && each.stride > 0) end += Offsets{}.along(each, each.n - 1).in;
    }
  }
  return end;
}

}  // namespace

Flags prepare_for_rounding(const Reduction& reduction, double* totals, std::size_t n) {
  Flags flags = 0;
  if (reduction.out_element.kind == Element::float32 && may_overflow_float32(reduction)) {
    for (std::size_t j = 0; j < n; ++j) {
      if (std::isinf(static_cast<float>(totals[j])) && !std::isinf(totals[j]))
        flags = flag::overflow;
    }
  }
  if (all_finite(totals, n)) return flags;
  for (std::size_t j = 0; j < n; ++j) totals[j] = std::isnan(totals[j]) ? std::nan("") : totals[j];
  return flags;
}

Flags reduce(Reduction& reduction) {
  if (reduction.kept.size() == 0) return 0;
  if (reduction.statistic == Statistic::fold && reduction.operation->fold != Fold::sum &&
      !is_extreme(reduction.operation->fold)) {
    return reduce_in_order(reduction);
  }
  for (Dimension& each : reduction.reduced) {
    if (each.stride >= 0 || each.n == 0) continue;
    reduction.terms += Offsets{}.along(each, each.n - 1).in;
    each.stride = -each.stride;
  }
  reduction.reduced.sort(), reduction.reduced.merge();
  const char* const readable_end = end_of_terms(reduction);
  constexpr std::size_t short_run = 4;  // gathering such runs takes only a few shuffles
  const Tiling tiling(reduction, short_run);

  // A tile of rows should still be in the cache for a second pass.
  constexpr std::size_t terms_in_cache = 1 << 15, terms_in_chunk = 1 << 17, most_chunks = 32;
  const std::size_t width = tiling.by_column
                                ? Tiling::most_results
                                : std::clamp<std::size_t>(terms_in_cache / (tiling.terms_each + 1),
                                                          1, Tiling::most_results);
  // With few tiles, threads share each tile's terms, in chunks that depend only on the shape.
  const std::size_t terms_in_tile = std::min(width, tiling.line.n) * tiling.terms_each;
  const std::size_t chunks =
      terms_in_tile < 2 * terms_in_chunk || tiling.tile_count(width) >= most_chunks
          ? 1
          : std::min({terms_in_tile / terms_in_chunk, most_chunks, tiling.terms_each / 64 + 1});
  const bool is_one_pass =
      reduction.statistic == Statistic::fold || reduction.statistic == Statistic::mean;
  const std::size_t threads =
      tiling.threads_for(is_one_pass ? cost::streaming / 2 : 2 * cost::streaming);
  const Summarizer summarizer(tiling, readable_end, chunks, threads);
  return tiling.for_each_tile(width, chunks == 1 ? threads : 1, [&](const ResultTile& tile) {
    return TileStatistic(reduction, summarizer, tile, tiling.terms_each).write();
  });
}

}  // namespace narrowfloat::runtime
