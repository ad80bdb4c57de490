// Folds whose terms must be taken one after another, such as a product or a difference.
#pragma once

#include "runtime/reduce/tiles.hpp"

namespace narrowfloat::runtime {

// Replaces `n` values, `stride` apart, by the running totals.
Flags run_through(const Operation& operation, const Codec& codec, double& total, double* values,
                  std::size_t stride, std::size_t n);

// Replaces NaNs by 0 for a sum and by 1 for a product, so that the fold skips them.
void replace_nans(const Operation& operation, double* values, std::size_t n);

Flags reduce_in_order(Reduction& reduction);

}  // namespace narrowfloat::runtime
