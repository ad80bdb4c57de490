// Lets arrays of our integers be indices. NumPy knows an array of integers by its type number, so
// it refuses them with an IndexError. Only then is the index looked at, and tried again as one of
// NumPy's own, so that an index which NumPy takes costs no more than before.
#pragma once

#include <Python.h>

namespace narrowfloat::numpy {

// For ndarray, its subclasses and `flat`. `convert` takes an index and returns one that NumPy
// knows, or NotImplemented if it holds nothing of ours.
void retry_refused_indices(PyObject* convert);

}  // namespace narrowfloat::numpy
