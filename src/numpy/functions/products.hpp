// Products of two plain arrays of one of our types, with no call of Python's on the way.
#pragma once

#include <Python.h>

namespace narrowfloat::numpy {

// These are functions for Python, of the kind METH_FASTCALL | METH_KEYWORDS. Each returns
// NotImplemented for what it does not take.

// np.dot of vectors or matrices. Of narrow integers, it takes only contiguous vectors.
PyObject* try_dot(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names);

// Sends a call of matmul or its kin straight to the ufunc, if it is short or our kernels take it,
// and if its result needs no further rounding.
PyObject* leave_simple_product(PyObject*, PyObject* const* arguments, Py_ssize_t count,
                               PyObject* names);

// np.correlate(a, v, mode) of vectors, of which `a` is not the shorter.
PyObject* try_correlate(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names);

// Each row of one matrix times the same row of another, if memory runs down their columns.
PyObject* try_row_dots(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names);

}  // namespace narrowfloat::numpy
