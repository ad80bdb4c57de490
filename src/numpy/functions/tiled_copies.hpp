// Copies of whole arrays that transpose them.
#pragma once

#include <Python.h>

namespace narrowfloat::numpy {

// `x.copy()` and `x.flatten()` for a plain array of ours that is out of C order, into C order;
// NotImplemented for any other call.
PyObject* try_copy(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names);
PyObject* try_flatten(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names);

// A new callable that gives NotImplemented, and calls `replacement` only if tiles may pay: an array
// is not small, and one is out of C order or an order is named, as `implies_order` says it is.
PyObject* make_tile_filter(PyObject* replacement, bool implies_order);

// Copies an array to one of the same shape and dtype that shares no memory with it. Returns false,
// having done nothing, if the copy is no transposition.
bool copy_by_tiles(PyObject* source, PyObject* target);

}  // namespace narrowfloat::numpy
