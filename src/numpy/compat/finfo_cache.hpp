// np.finfo keeps its objects in a dictionary by dtype, where ours would be taken for their twins.
#pragma once

#include <Python.h>

namespace narrowfloat::numpy {

// A new subclass of dict whose `get` and item assignment keep what belongs to our dtypes in
// the dict `our_limits`, by scalar type. It is written in C++ so that np.finfo of other dtypes is
// as quick as before.
PyObject* make_finfo_cache_class(PyObject* our_limits);

}  // namespace narrowfloat::numpy
