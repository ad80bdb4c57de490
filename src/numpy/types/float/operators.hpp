// Fast operators for scalars of one format, with each other or with Python numbers. Other operands
// go to NumPy's generic operators, which make arrays and take 30 times as long.
#pragma once

#include <vector>

#include "numpy/api.hpp"

namespace narrowfloat::numpy {

// The list has no terminator.
std::vector<PyType_Slot> operator_slots();

}  // namespace narrowfloat::numpy
