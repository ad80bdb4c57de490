// The exact value of a Python object, as a double that rounds to any narrow format as the object
// itself would (see sticky_double).
#pragma once

#include "numpy/api.hpp"

namespace narrowfloat::numpy {

// Takes numbers (float, int, Fraction, Decimal, ...), text, and None for NaN. Throws otherwise.
double exact_value(PyObject* value);

}  // namespace narrowfloat::numpy
