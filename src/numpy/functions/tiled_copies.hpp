// Copies of whole arrays that transpose them.
#pragma once

#include "numpy/functions/arguments.hpp"

namespace narrowfloat::numpy {

// `x.copy()` and `x.flatten()` for a plain array of ours that is out of C order, into C order;
// NotImplemented for any other call.
Replacement try_copy, try_flatten;

// Wraps `replacement` in a quick test, so that most calls never reach Python. A call passes if an
// array in it is large and the copy may transpose: an array is out of C order, or the call names an
// order. `implies_order` is for a function whose own name does so, such as np.asfortranarray.
PyObject* make_tile_filter(PyObject* replacement, bool implies_order);

// Copies an array to one of the same shape and dtype that shares no memory with it. Returns false,
// having done nothing, if the copy is no transposition.
bool copy_by_tiles(PyObject* source, PyObject* target);

}  // namespace narrowfloat::numpy
