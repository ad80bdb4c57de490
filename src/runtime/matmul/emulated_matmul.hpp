// A batch of matrix products that match a GPU's results bit for bit, shared among threads.
#pragma once

#include <span>

#include "kernels/emulated/interface.hpp"

namespace narrowfloat::runtime {

struct EmulatedFactor {
  emulated::Operand first;                // the other matrices follow it in memory
  std::span<const std::int64_t> choices;  // which matrix each product of the batch takes
};

// Adds each product to its matrix in `totals`. Unless `promote_every` is zero, the GPU's
// accumulator restarts from zero after that many steps, and each partial sum is scaled and added in
// float32.
void emulate_matmul(const emulated::Adder& adder, const EmulatedFactor& left,
                    const EmulatedFactor& right, std::size_t depth, std::size_t promote_every,
                    float* totals);

}  // namespace narrowfloat::runtime
