// Searches and sorts of plain arrays, where NumPy would call us once for each row or comparison.
#pragma once

#include "numpy/functions/arguments.hpp"

namespace narrowfloat::numpy {

// The methods argmax and argmin, along an axis that is short.
Replacement try_argmax, try_argmin;

// The method sort, for many short rows of a 16-bit format.
Replacement try_sort;

// The method searchsorted, for an array of the same format.
Replacement try_searchsorted;

}  // namespace narrowfloat::numpy
