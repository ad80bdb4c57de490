// Cuts the results of a reduction or scan into tiles, and shares those among threads.
#pragma once

#include "runtime/processor/dispatch.hpp"
#include "runtime/reduce/reduce.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::runtime {

// `count` neighbouring results along the *line*, which is the innermost of the kept axes.
struct ResultTile {
  Operand terms, out;  // the first term of each result, and the results
  std::size_t count;
};

class Tiling {
 public:
  static constexpr std::size_t most_results = 2048;

  // Removes the line from `reduction.kept`, and the run from `reduction.reduced`. A run of up to
  // `short_run` terms is read by column, whatever its stride.
  explicit Tiling(Reduction& reduction, std::size_t short_run = 1) : reduction_(reduction) {
    reduction.kept.sort(), reduction.kept.merge();
    run = reduction.reduced.take_innermost();
    terms_each = run.n * reduction.reduced.size();
    // A tile with few terms would be all overhead, so the longest kept axis then becomes the line.
    if (reduction.kept.innermost().n * terms_each < 128) reduction.kept.make_longest_innermost();
    line = reduction.kept.take_innermost();
    const bool line_is_denser = line.stride != 0 && std::abs(line.stride) < std::abs(run.stride);
    by_column = line.n > 1 && (line_is_denser || run.n <= short_run || run.stride == 0);
  }

  Dimension line, run;  // the run is the innermost of the reduced axes
  std::size_t terms_each;
  // Whether memory is best read along the line, a term of each result at a time.
  bool by_column;

  std::size_t tile_count(std::size_t width) const {
    return reduction_.kept.size() * (divide_up(line.n, width));
  }

  std::size_t threads_for(double cost_each) const {
    const std::size_t terms = reduction_.kept.size() * line.n * terms_each;
    return terms <= least_to_share ? 1 : threads_worth(cost_each * static_cast<double>(terms));
  }

  template <class Visit>
  Flags for_each_tile(std::size_t width, std::size_t threads, Visit visit) const {
    const std::size_t across = divide_up(line.n, width), tiles = reduction_.kept.size() * across;
    const auto visit_range = [&](std::size_t begin, std::size_t end) {
      Flags flags = 0;
      for (std::size_t i = begin; i < end; ++i) {
        const std::size_t first = i % across * width;
        const Offsets at = reduction_.kept.locate(i / across).along(line, first);
        flags |=
            visit(ResultTile{{reduction_.terms + at.in, line.stride, reduction_.term_element},
                             {reduction_.out + at.out, line.out_stride, reduction_.out_element},
                             std::min(width, line.n - first)});
      }
      return flags;
    };
    if (threads == 1) return visit_range(0, tiles);
    const std::size_t tasks = std::min(tiles, 8 * threads);
    return parallel_for(tasks, threads, [&](std::size_t task) {
      return visit_range(task * tiles / tasks, (task + 1) * tiles / tasks);
    });
  }

  // Covers one result's terms from `begin` to `end` with calls of `visit(offset, count)`. Each call
  // has at most `most` terms, all in one run.
  template <class Visit>
  void for_each_part(std::size_t begin, std::size_t end, std::size_t most, Visit visit) const {
    for (std::size_t count; begin < end; begin += count) {
      const std::size_t outer = begin < run.n ? 0 : begin / run.n, first = begin - outer * run.n;
      count = std::min({run.n - first, end - begin, most});
      visit(reduction_.reduced.locate(outer).along(run, first).in, count);
    }
  }

 private:
  const Reduction& reduction_;
};

inline bool all_finite(const double* totals, std::size_t n) {
  return kernels<SummaryKernels>().all_finite(totals, n);
}

// Whether a total of the reduction's terms, or of their squares, could be too large for float32.
inline bool may_overflow_float32(const Reduction& reduction) {
  const bool is_bounded = reduction.statistic != Statistic::fold ||
                          reduction.operation->fold == Fold::sum ||
                          is_extreme(reduction.operation->fold);
  return !is_bounded || reduction.term_element.codec->format.max_exponent() > 32;
}

// Gives every NaN the same bits. Returns the overflow flag if a total overflows a float32 output,
// because the cast to float32 does not report that.
Flags prepare_for_rounding(const Reduction& reduction, double* totals, std::size_t n);

}  // namespace narrowfloat::runtime
