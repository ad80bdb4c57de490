// Reductions and scans of a block of rows. Totals are float64.
#pragma once

#include <limits>

#include "kernels/kernels.hpp"
#include "kernels/reduce/fold.hpp"

namespace narrowfloat {

// What a total is made of, among those whose terms may be taken in any order.
enum class Summary {
  sum,                // a few terms are added in float32 before they join the total
  wide_sum,           // all in float64
  squares,            // likewise in float32 first, whose range they may leave
  squared_distances,  // from a center, all in float64
  magnitudes,
  count,
  maximum,
  minimum,
};

// The total of no terms. Negative zero adds nothing, not even a sign.
constexpr double neutral_of(Summary summary, bool skips_nan) {
  using Limits = std::numeric_limits<double>;
  if (summary != Summary::maximum && summary != Summary::minimum)
    return summary == Summary::sum || summary == Summary::wide_sum ? -0.0 : 0.0;
  if (skips_nan) return Limits::quiet_NaN();
  return summary == Summary::maximum ? -Limits::infinity() : Limits::infinity();
}

// Two totals as one. `V` is double, or a vector of floats or doubles.
template <class V>
NARROWFLOAT_INLINE V merge_totals(Summary summary, bool skips_nan, V total, V other) {
  if (summary != Summary::maximum && summary != Summary::minimum) return total + other;
  const V better = summary == Summary::maximum ? (other > total ? other : total)
                                               : (other < total ? other : total);
  return (skips_nan ? total != total : other != other) ? other : better;
}

// A reduction reads faster than a loop that also writes, so it asks for memory this many bytes
// ahead.
inline constexpr std::ptrdiff_t reduction_prefetch = 8192;

// Each row is contiguous. Kernels may read past a row's end, but never past `readable_end`.
struct Rows {
  const char* data;
  Element element;
  std::size_t count, width;
  std::ptrdiff_t stride;
  const char* readable_end;
};

struct SummaryKernels {
  // `totals` and `centers` have room for this many more entries than are asked for.
  static constexpr std::size_t padding = 32;

  // Merges each row, or each column, into its entry of `totals`. Only `squared_distances` reads
  // `centers`.
  using Kernel = void (*)(const Rows&, const double* centers, double* totals);
  // Null if there is none for such elements. There always is for float32.
  Kernel (*kernel_for)(Summary, bool skips_nan, Element, bool by_column, std::size_t width);

  // With few terms for each result, these steps on the totals are most of the work.
  void (*fill)(double* totals, std::size_t n, double value);
  void (*divide)(double* totals, std::size_t n, double divisor);
  void (*take_roots)(double* totals, std::size_t n);
  bool (*all_finite)(const double* totals, std::size_t n);

  template <Isa>
  static const SummaryKernels& built_for();
};

struct ScanKernels {
  // Replaces the `rows` by `width` values with running totals along each row, or down each column,
  // which start from and end in `carries`. The fold is any but `sequence`.
  void (*scan)(Fold, bool by_column, double* values, std::size_t rows, std::size_t width,
               double* carries);

  template <Isa>
  static const ScanKernels& built_for();
};

// The first of the greatest elements by `key`, under the order of a `Fold`.
struct Extreme {
  std::uint32_t key;
  std::size_t index;
};

struct ExtremeKernels {
  Extreme (*extreme)(const Codec&, Fold, const void* codes, std::size_t n);

  template <Isa>
  static const ExtremeKernels& built_for();
};

}  // namespace narrowfloat
