// A batch of products with a GPU's bits, shared among threads.
#pragma once

#include <span>

#include "kernels/emulated/interface.hpp"

namespace narrowfloat::runtime {

struct EmulatedFactor {
  emulated::Operand first;                // the other matrices follow it in memory
  std::span<const std::int64_t> choices;  // which matrix each product of the batch takes
};

// Adds each product to its matrix in `totals`. Unless `promote_every` is zero, the unit starts from
// zero for each run of that many steps, and its results are added to `totals` in float32.
void emulate_matmul(const emulated::Adder& adder, const EmulatedFactor& left,
                    const EmulatedFactor& right, std::size_t depth, std::size_t promote_every,
                    float* totals);

}  // namespace narrowfloat::runtime
