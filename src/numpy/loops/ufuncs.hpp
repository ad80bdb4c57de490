// Loops and promoters for every element-wise operation, and the ufuncs that NumPy lacks.
#pragma once

#include "numpy/types/float/type.hpp"

namespace narrowfloat::numpy {

// Finds or makes each operation's ufunc, and puts those that it made in the dictionary.
void prepare_ufuncs(PyObject* own_ufuncs);

// Null if we have no loops for it.
const Operation* operation_of(PyObject* ufunc);

void register_loops(const FloatType& type);

}  // namespace narrowfloat::numpy
