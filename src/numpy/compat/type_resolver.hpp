// Lets `dtype=` name one of our types when no input has one, as in
// `np.sqrt(float32_array, dtype=bf16)`.
//
// A promoter cannot do that: NumPy would also match it to every call that names no dtype. So we
// wrap the ufunc's type resolver, which NumPy asks only when it has found no loop.
#pragma once

#include <Python.h>

#include <string_view>

namespace narrowfloat::numpy {

// Call only during import. The strings use `dtype_for_letter`'s letters, and must live for ever.
void accept_our_dtypes(PyObject* ufunc, std::string_view inputs, std::string_view outputs);

}  // namespace narrowfloat::numpy
