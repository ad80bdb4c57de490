// Running totals: a block is decoded to float64, scanned in the cache, and rounded.
#include <cmath>

#include "runtime/processor/dispatch.hpp"
#include "runtime/reduce/in_order.hpp"

namespace narrowfloat::runtime {
namespace {

constexpr std::size_t capacity = Tiling::most_results;

class TileScan {
 public:
  TileScan(const Reduction& reduction, const Tiling& tiling, const ResultTile& tile)
      : reduction_(reduction),
        operation_(*reduction.operation),
        run_(tiling.run),
        by_column_(tiling.by_column),
        tile_(tile) {}

  Flags run() {
    std::fill_n(carries_, tile_.count, reduction_.initial.value_or(neutral()));
    const std::size_t most_steps = capacity / tile_.count;
    Flags flags = 0;
    for (std::size_t first = 0; first < run_.n; first += most_steps)
      flags |= scan_block(first, std::min(most_steps, run_.n - first));
    return flags;
  }

 private:
  double neutral() const {
    switch (operation_.fold) {
      case Fold::product: return 1;
      case Fold::maximum: return neutral_of(Summary::maximum, false);
      case Fold::minimum: return neutral_of(Summary::minimum, false);
      case Fold::fmax:
      case Fold::fmin: return neutral_of(Summary::maximum, true);
      default: return neutral_of(Summary::sum, false);
    }
  }

  // Reads `steps` terms of each line into the buffer or, if `writes`, writes as many results from
  // it. The buffer is laid out in the same order as the input's memory.
  Flags transfer(Operand lines, std::ptrdiff_t step_stride, std::size_t first, std::size_t steps,
                 bool writes) {
    lines.data += static_cast<std::ptrdiff_t>(first) * step_stride;
    if (!by_column_) std::swap(lines.stride, step_stride);
    const std::size_t rows = by_column_ ? steps : tile_.count,
                      width = by_column_ ? tile_.count : steps;
    const Operand buffer{reinterpret_cast<char*>(values_), sizeof(double), Element::float64};
    const auto pitch = static_cast<std::ptrdiff_t>(width * sizeof(double));
    return writes ? convert_rows(buffer, pitch, lines, step_stride, rows, width)
                  : convert_rows(lines, step_stride, buffer, pitch, rows, width);
  }

  void read(std::size_t first, std::size_t steps) {
    transfer(tile_.terms, run_.stride, first, steps, false);
    if (reduction_.skips_nan) replace_nans(operation_, values_, steps * tile_.count);
  }

  // Scans one term at a time, which works for any operation and finds the flags of each step.
  Flags scan_slowly(std::size_t first, std::size_t steps) {
    const std::size_t stride = by_column_ ? tile_.count : 1;
    const bool starts = first == 0 && !reduction_.initial;
    Flags flags = 0;
    for (std::size_t j = 0; j < tile_.count; ++j) {
      double* const line = values_ + (by_column_ ? j : j * steps);
      if (starts) carries_[j] = line[0];
      flags |= run_through(operation_, *tile_.terms.element.codec, carries_[j],
                           line + starts * stride, stride, steps - starts);
    }
    return flags;
  }

  // Scans with the vector kernel. Returns false, with the carries restored, if a total has just
  // become infinite or NaN: `scan_slowly` must then find the flags.
  bool scan_quickly(std::size_t steps) {
    double before[capacity];
    std::copy_n(carries_, tile_.count, before);
    kernels<ScanKernels>().scan(operation_.fold, by_column_, values_,
                                by_column_ ? steps : tile_.count, by_column_ ? tile_.count : steps,
                                carries_);
    if (is_extreme(operation_.fold) || all_finite(carries_, tile_.count)) return true;
    for (std::size_t j = 0; j < tile_.count; ++j) {
      if (std::isfinite(carries_[j]) || std::isnan(before[j]) || carries_[j] == before[j]) continue;
      std::copy_n(before, tile_.count, carries_);
      return false;
    }
    return true;
  }

  Flags scan_block(std::size_t first, std::size_t steps) {
    const bool has_kernel = operation_.fold != Fold::sequence;
    Flags flags = 0;
    read(first, steps);
    if (!has_kernel || !scan_quickly(steps)) {
      if (has_kernel) read(first, steps);
      flags = scan_slowly(first, steps);
    }
    // A sum that ends finite has been finite all along.
    const bool is_ordinary =
        operation_.fold == Fold::sum && all_finite(carries_, tile_.count) &&
        (tile_.out.element.kind != Element::float32 || !may_overflow_float32(reduction_));
    if (!is_ordinary) flags |= prepare_for_rounding(reduction_, values_, steps * tile_.count);
    return flags | transfer(tile_.out, run_.out_stride, first, steps, true);
  }

  const Reduction& reduction_;
  const Operation& operation_;
  const Dimension run_;
  const bool by_column_;
  const ResultTile& tile_;
  alignas(64) double values_[capacity], carries_[capacity];
};

}  // namespace

Flags scan(Reduction& reduction) {
  if (reduction.kept.size() == 0 || reduction.reduced.size() == 0) return 0;
  const Tiling tiling(reduction);
  const std::size_t width =
      tiling.by_column ? capacity / 2 : std::max<std::size_t>(capacity / tiling.run.n, 1);
  return tiling.for_each_tile(
      width, tiling.threads_for(2 * cost::table),
      [&](const ResultTile& tile) { return TileScan(reduction, tiling, tile).run(); });
}

}  // namespace narrowfloat::runtime
