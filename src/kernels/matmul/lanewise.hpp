// The interface of the kernels in which each lane keeps a sum of its own, in float32.
#pragma once

#include "kernels/matmul/interface.hpp"

namespace narrowfloat {

struct LanewiseKernels {
  // `add_weighted` works up to a multiple of this many sums, so its buffers must be that long.
  static constexpr std::size_t grain = 128;

  // sums[j] += weights[p] * values[p * pitch + j], for each p below `terms`.
  void (*add_weighted)(const float* values, std::size_t pitch, const float* weights,
                       std::size_t terms, float* sums, std::size_t n);
  // sums[j] += a[j] * b[j].
  void (*add_products)(const float* a, const float* b, float* sums, std::size_t n);
  // The same, for the first `n` lines of two factors, summed over `depth`. Returns false,
  // having done nothing, unless the lines lie side by side and can be decoded in registers.
  bool (*add_line_products)(const Factor& a, const Factor& b, std::size_t n, std::size_t depth,
                            float* sums);
  bool (*are_finite)(const float* sums, std::size_t n);

  template <Isa>
  static const LanewiseKernels& built_for();
};

}  // namespace narrowfloat
