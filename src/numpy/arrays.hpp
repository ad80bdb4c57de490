// Arrays as the module's functions see them, with none of NumPy's API in sight.
#pragma once

#include <Python.h>

#include <span>

#include "kernels/kernels.hpp"
#include "runtime/elementwise/narrow_format.hpp"
#include "runtime/threads/function_ref.hpp"

namespace narrowfloat::numpy {

struct ArrayView {
  char* data;
  Element element;
  std::span<const Py_ssize_t> shape, strides;
  std::size_t size;
};

// Both throw unless the array is aligned, in native byte order and of a real numeric dtype.
ArrayView view_of(PyObject* array);
// It must be C-contiguous too, and have exactly `bytes`, unless that is left out.
ArrayView contiguous_view_of(PyObject* array, std::size_t bytes = SIZE_MAX);

// The format of an array of one of our floats.
const runtime::NarrowFormat& format_of(PyObject* array);

// What kernels call a dtype.
Element element_of_dtype(PyObject* dtype);

// Runs a kernel without the GIL, lets Ctrl-C stop it, and reports its flags as np.errstate says.
void run_kernel(const char* name, runtime::FunctionRef<Flags()> kernel);

}  // namespace narrowfloat::numpy
