// Running totals of a block of float64 values.
#include "kernels/reduce/interface.hpp"
#include "simd/simd.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

constexpr std::size_t width = lanes<double>;

// Each lane moved `distance` lanes up, with negative zeros, which add nothing, below.
template <std::size_t distance>
NARROWFLOAT_INLINE F64 shifted_up(F64 values) {
  return [&]<std::size_t... i>(std::index_sequence<i...>) {
    return __builtin_shufflevector(values, splat<F64>(-0.0),
                                   (i < distance ? width : i - distance)...);
  }(std::make_index_sequence<width>{});
}

// Sums within a vector do not wait for the carry. Returns how many values it has done.
NARROWFLOAT_INLINE std::size_t sum_whole_vectors(double* values, std::size_t n, double& carry) {
  F64 before = splat<F64>(carry);
  std::size_t i = 0;
  for (; i + width <= n; i += width) {
    F64 sums = load<F64>(values + i);
    sums += shifted_up<1>(sums);
    if constexpr (width > 2) sums += shifted_up<2>(sums);
    if constexpr (width > 4) sums += shifted_up<4>(sums);
    store(values + i, before + sums);
    before += splat<F64>(sums[width - 1]);
  }
  carry = before[0];
  return i;
}

template <class Combine>
NARROWFLOAT_INLINE void scan_line(double* values, std::size_t stride, std::size_t n, double& carry,
                                  Combine combine) {
  double total = carry;
  for (std::size_t i = 0; i < n; ++i)
    values[i * stride] = total = combine(total, values[i * stride]);
  carry = total;
}

template <bool is_sum, class Combine>
void scan_with(bool by_column, double* values, std::size_t rows, std::size_t columns,
               double* __restrict carries, Combine combine) {
  if (!by_column) {
    for (std::size_t r = 0; r < rows; ++r, values += columns) {
      const std::size_t done =
          is_sum && columns >= width ? sum_whole_vectors(values, columns, carries[r]) : 0;
      scan_line(values + done, 1, columns - done, carries[r], combine);
    }
    return;
  }
  // Totals stay in registers: a vector of columns at a time, and then the columns left over.
  std::size_t j = 0;
  for (; j + width <= columns; j += width) {
    F64 totals = load<F64>(carries + j);
    for (double *at = values + j, *end = at + rows * columns; at < end; at += columns)
      store(at, totals = combine(totals, load<F64>(at)));
    store(carries + j, totals);
  }
  for (; j < columns; ++j) scan_line(values + j, columns, rows, carries[j], combine);
}

template <Summary summary, bool skips_nan>
constexpr auto merging = [](auto a, auto b) { return merge_totals(summary, skips_nan, a, b); };

void scan(Fold fold, bool by_column, double* values, std::size_t rows, std::size_t columns,
          double* carries) {
  const auto with = [&](auto combine) {
    scan_with<false>(by_column, values, rows, columns, carries, combine);
  };
  switch (fold) {
    case Fold::product: return with([](auto a, auto b) { return a * b; });
    case Fold::maximum: return with(merging<Summary::maximum, false>);
    case Fold::minimum: return with(merging<Summary::minimum, false>);
    case Fold::fmax: return with(merging<Summary::maximum, true>);
    case Fold::fmin: return with(merging<Summary::minimum, true>);
    default:
      scan_with<true>(by_column, values, rows, columns, carries, merging<Summary::sum, false>);
  }
}

constexpr ScanKernels scan_kernels{scan};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(ScanKernels, NARROWFLOAT_TARGET::scan_kernels);
}
