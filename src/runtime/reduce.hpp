// Reductions and scans along one run of elements. Totals are carried in float64.
#pragma once

#include "kernels/reduce/interface.hpp"
#include "runtime/definition.hpp"

namespace narrowfloat::runtime {

// Folds `terms` into `total`, which is not rounded.
Flags fold(const Operation& operation, double& total, const Operand& terms, std::size_t n);

// Folds `terms` into the code at `out`.
Flags reduce_into(const Operation& operation, char* out, const Operand& terms, std::size_t n);

// Writes each running total, starting from `total`.
Flags scan(const Operation& operation, double total, const Operand& terms, const Operand& out,
           std::size_t n);

// The index of the first maximum or minimum, or of the first NaN if the fold propagates them.
std::size_t find_extreme(Fold fold, const Operand& terms, std::size_t n);

}  // namespace narrowfloat::runtime
