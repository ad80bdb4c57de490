// A private DType that carries a Python int or float into a loop at its true value, so that the
// loop can decide whether the format reaches it.
#pragma once

#include "numpy/api.hpp"

namespace narrowfloat::numpy {

// Its elements are doubles.
DType* python_scalar_dtype();

}  // namespace narrowfloat::numpy
