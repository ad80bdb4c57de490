// Totals and copies of all the elements of a contiguous array of narrow integers.
#pragma once

#include <Python.h>

namespace narrowfloat::numpy {

// These are functions for Python, of the kind METH_FASTCALL | METH_KEYWORDS. Each returns
// NotImplemented for what it does not take.

// ufunc.reduce for sums and extremes, and ufunc.accumulate for sums and products.
PyObject* reduce_integers(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names);
PyObject* accumulate_integers(PyObject*, PyObject* const* arguments, Py_ssize_t count,
                              PyObject* names);

// For a function of one array that leaves integers as they are, such as np.nan_to_num.
PyObject* copy_integers(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names);

}  // namespace narrowfloat::numpy
