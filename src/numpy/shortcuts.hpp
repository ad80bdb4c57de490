// Replacements that answer in C, because a call of Python's would cost more than their work.
#pragma once

#include <Python.h>

namespace narrowfloat::numpy {

// Each returns a new reference to a callable that gives NotImplemented for what it does not take.

// np.dot of two plain vectors or matrices of one of our floats.
PyObject* make_plain_dot();

// Calls `replacement` only if a copy between the arguments may be worth doing by tiles: an array is
// not small, and either one is out of C order or an order is named, as `implies_order` says it is.
PyObject* make_tile_filter(PyObject* replacement, bool implies_order);

// Copies an array to one of the same shape and dtype that shares no memory with it. Returns false,
// having done nothing, if the copy is no transposition.
bool copy_by_tiles(PyObject* source, PyObject* target);

}  // namespace narrowfloat::numpy
