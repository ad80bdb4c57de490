// Products of two plain arrays of one of our types. They are in C because Python's overhead would
// outweigh a short product.
#pragma once

#include "numpy/functions/arguments.hpp"

namespace narrowfloat::numpy {

// np.dot of vectors or matrices. Of narrow integers, it takes only contiguous vectors.
Replacement try_dot;

// Lets a call of matmul, matvec, vecmat or vecdot skip the replacement in Python, if it is short or
// our kernels take it, and if its result needs no further rounding.
Replacement leave_simple_product;

// np.correlate(a, v, mode) of vectors, of which `a` is not the shorter.
Replacement try_correlate;

// The dot product of each row of one matrix with the same row of another, for einsum. It takes only
// matrices whose rows are not contiguous.
Replacement try_row_dots;

}  // namespace narrowfloat::numpy
