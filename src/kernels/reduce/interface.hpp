// Sums and extremes.
#pragma once

#include "kernels/kernels.hpp"
#include "kernels/reduce/fold.hpp"

namespace narrowfloat {

// The first of the greatest elements by `key`, under the order of a `Fold`.
struct Extreme {
  std::uint32_t key;
  std::size_t index;
};

struct ReduceKernels {
  double (*sum)(const Codec&, const void* codes, std::size_t n);
  double (*sum_floats)(const float* values, std::size_t n);
  Extreme (*extreme)(const Codec&, Fold, const void* codes, std::size_t n);
  // Adds or multiplies `row` into `totals`, and writes them rounded to both `out` and `written`.
  // Where `out` no longer equals `written`, its value replaces the total first.
  Flags (*fold_row)(const Codec&, Fold, const void* row, void* out, float* totals,
                    std::uint16_t* written, std::size_t n);

  template <Isa>
  static const ReduceKernels& built_for();
};

}  // namespace narrowfloat
