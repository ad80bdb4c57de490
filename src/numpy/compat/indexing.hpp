// Redirects indexing, for two things that a dtype has no say in. Other indexing pays for neither.
//
// NumPy knows an array of integers by its type number, so it refuses ours as an index. Only after
// that IndexError is the index looked at, and tried again as one of NumPy's own.
//
// NumPy rounds a value once and then repeats it. Under stochastic rounding, each element that is
// assigned needs a draw of its own.
#pragma once

#include <Python.h>

namespace narrowfloat::numpy {

// For ndarray, its subclasses and `flat`. `convert_index(index)` returns an index that NumPy knows,
// or NotImplemented if it holds nothing of ours. `spread_value(target, index, value)` returns the
// value to assign.
void redirect_indexing(PyObject* convert_index, PyObject* spread_value);

}  // namespace narrowfloat::numpy
