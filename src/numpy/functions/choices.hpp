// Functions that choose each element of their result, on the codes of plain arrays.
#pragma once

#include "numpy/functions/arguments.hpp"

namespace narrowfloat::numpy {

// np.nan_to_num of a contiguous array, with Python's numbers for the replacements.
Replacement try_nan_to_num;

// np.where of three arrays that have one shape and are in C order.
Replacement try_where;

// np.copyto from one of Python's numbers, which np.full and np.full_like call.
Replacement try_fill;

// A function that passes its calls to `replacement` inside `nf.rounding`, and declines all others.
PyObject* make_rounding_filter(PyObject* replacement);

}  // namespace narrowfloat::numpy
