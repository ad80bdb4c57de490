// A matrix times its own transpose: one triangle is computed, and then copied to the other.
#pragma once

#include "kernels/matmul/interface.hpp"

namespace narrowfloat::runtime {

// Whether the result is symmetric, and large enough to repay the copy.
bool is_worth_mirroring(const Matmul& product);
void mirror_lower_triangle(const Matmul& product, std::size_t threads);

}  // namespace narrowfloat::runtime
