// The interface of the kernel that takes many dot products in one call.
#pragma once

#include "kernels/matmul/interface.hpp"

namespace narrowfloat {

struct DotKernels {
  // Contiguous lines of float32 that have at least this many elements are never declined.
  static constexpr std::size_t shortest_floats = 32;

  // sums[j] is line `first + j` of `a` times the same line of `b`. Returns false, having done
  // nothing, unless the lines can be read as they lie.
  bool (*dot_lines)(const Factor& a, const Factor& b, std::size_t first, std::size_t count,
                    std::size_t depth, float* sums);

  template <Isa>
  static const DotKernels& built_for();
};

}  // namespace narrowfloat
