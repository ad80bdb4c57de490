// Casts of short arrays, for which NumPy's search for a loop would take longer than the loop.
#pragma once

#include "numpy/functions/arguments.hpp"

namespace narrowfloat::numpy {

// `x.astype(dtype)` between real types, for a plain array in C order; NotImplemented for any other
// call.
Replacement try_astype;

}  // namespace narrowfloat::numpy
