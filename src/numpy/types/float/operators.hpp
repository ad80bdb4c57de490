// Operators on scalars of one format and Python numbers. NumPy's generic ones, which go through
// arrays and take 30 times as long, get everything else.
#pragma once

#include <vector>

#include "numpy/api.hpp"

namespace narrowfloat::numpy {

// Without a terminator.
std::vector<PyType_Slot> operator_slots();

}  // namespace narrowfloat::numpy
