// The per-element hooks of NumPy's legacy API (PyArray_ArrFuncs) that all our types share.
#pragma once

#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

// The hooks are handed an array that has the dtype.
inline PyArray_Descr* descr_of(void* array) {
  return PyArray_DESCR(static_cast<PyArrayObject*>(array));
}

// Read an element as a Python number, and write one from any object that the type accepts.
PyObject* get_item(PyArray_Descr* descr, char* data);
int set_item(PyArray_Descr* descr, PyObject* value, char* data);

PyArray_ArrFuncs array_functions(const NarrowType& type);

// For np.fromstring and np.fromfile.
int read_from_string(char* text, void* out, char** end, PyArray_Descr* descr);
int read_from_file(std::FILE* file, void* out, char*, PyArray_Descr* descr);

}  // namespace narrowfloat::numpy
