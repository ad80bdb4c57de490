// The replacements for NumPy's functions that are written in C, apart from the reductions.
#pragma once

#include "numpy/functions/arguments.hpp"

namespace narrowfloat::numpy {

// `x.astype(dtype)` between real types, for a plain array in C order.
Replacement try_astype;

// np.nan_to_num of a contiguous array, where `nan`, `posinf` and `neginf` are Python numbers.
Replacement try_nan_to_num;

// np.where of three arrays that have one shape and are in C order.
Replacement try_where;

// np.copyto from one of Python's numbers, which np.full and np.full_like call.
Replacement try_fill;

// A function that passes its calls to `replacement` inside `nf.rounding`, and declines all others.
PyObject* make_rounding_filter(PyObject* replacement);

// The methods argmax and argmin, along an axis that is short, or whose rows lie side by side.
Replacement try_argmax, try_argmin;

// The method sort, for many short rows of a 16-bit format.
Replacement try_sort;

// The methods argpartition and partition, for one place along the last axis.
Replacement try_argpartition, try_partition;

// The method searchsorted, for an array of the same format.
Replacement try_searchsorted;

// np.dot of vectors or matrices. Of narrow integers, it takes what try_integer_product takes.
Replacement try_dot;

// np.matmul of a vector with a vector or a matrix, where both have one type of narrow integers.
Replacement try_integer_product;

// Lets a call of matmul, matvec, vecmat or vecdot skip the replacement in Python, if it is short or
// our kernels take it, and if its result needs no further rounding.
Replacement leave_simple_product;

// np.correlate(a, v, mode) of vectors, of which `a` is not the shorter.
Replacement try_correlate;

// The dot product of each row of one matrix with the same row of another, for einsum. It takes only
// matrices whose rows are not contiguous.
Replacement try_row_dots;

// `x.copy()` and `x.flatten()` for a plain array of ours that is out of C order, into C order.
Replacement try_copy, try_flatten;

// Wraps `replacement` in a quick test, so that most calls never reach Python. A call passes if an
// array in it is large and the copy may transpose: an array is out of C order, or the call names an
// order. `implies_order` is for a function whose own name does so, such as np.asfortranarray.
PyObject* make_tile_filter(PyObject* replacement, bool implies_order);

// Copies an array to one of the same shape and dtype that shares no memory with it. Returns false,
// having done nothing, if the copy is no transposition.
bool copy_by_tiles(PyObject* source, PyObject* target);

}  // namespace narrowfloat::numpy
