// The interface of the kernels that multiply a table of narrow integers by a vector of them.
#pragma once

#include <narrowfloat/integers.hpp>

#include "kernels/kernels.hpp"

namespace narrowfloat {

// Each row is contiguous, and its width is within the kernels' limits.
struct IntegerTable {
  IntegerFormat format;
  const char* codes;
  std::ptrdiff_t stride;
  std::size_t rows, width;
};

// The kernels add to `sums`, which are the bits of int32 and wrap around.
struct IntegerTableKernels {
  static constexpr std::size_t narrowest = 64, widest = 4096;

  // sums[i] += table[i][j] * weights[j].
  void (*add_along_rows)(const IntegerTable&, const std::int8_t* weights, std::uint32_t* sums);
  // sums[j] += weights[i] * table[i][j].
  void (*add_down_columns)(const IntegerTable&, const std::int8_t* weights, std::uint32_t* sums);

  template <Isa>
  static const IntegerTableKernels& built_for();
};

}  // namespace narrowfloat
