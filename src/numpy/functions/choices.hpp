// Functions that only choose or repeat elements, and so can copy codes without decoding them.
#pragma once

#include "numpy/functions/arguments.hpp"

namespace narrowfloat::numpy {

// np.nan_to_num of a contiguous array, where `nan`, `posinf` and `neginf` are Python numbers.
Replacement try_nan_to_num;

// np.where of three arrays that have one shape and are in C order.
Replacement try_where;

// np.copyto from one of Python's numbers, which np.full and np.full_like call.
Replacement try_fill;

// A function that passes its calls to `replacement` inside `nf.rounding`, and declines all others.
PyObject* make_rounding_filter(PyObject* replacement);

}  // namespace narrowfloat::numpy
