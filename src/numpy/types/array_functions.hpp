// The per-element hooks that NumPy's older machinery calls: items, copies, argmax, arange, ...
#pragma once

#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

// An element as a Python float, and from anything that `exact_value` takes.
PyObject* get_item(PyArray_Descr* descr, char* data);
int set_item(PyArray_Descr* descr, PyObject* value, char* data);

PyArray_ArrFuncs array_functions(const NarrowType& type);

}  // namespace narrowfloat::numpy
