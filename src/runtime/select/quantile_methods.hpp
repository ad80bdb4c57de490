// Where in a sorted sample each of NumPy's methods finds a quantile.
#pragma once

#include <string_view>

namespace narrowfloat::runtime {

// The place of the fraction `q` among `n` values, counted from 0. It may lie between two of them,
// or outside them all.
using QuantileMethod = double (*)(double n, double q);

// Null for an unknown name.
QuantileMethod quantile_method(std::string_view name);

}  // namespace narrowfloat::runtime
