// The per-element hooks that NumPy's older machinery calls, as far as all families share them.
#pragma once

#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

// The hooks are handed an array that has the dtype.
inline PyArray_Descr* descr_of(void* array) {
  return PyArray_DESCR(static_cast<PyArrayObject*>(array));
}

// An element as one of Python's own numbers, and from anything that the type takes.
PyObject* get_item(PyArray_Descr* descr, char* data);
int set_item(PyArray_Descr* descr, PyObject* value, char* data);

PyArray_ArrFuncs array_functions(const NarrowType& type);

}  // namespace narrowfloat::numpy
