// np.finfo caches by dtype, and would confuse our dtypes with their equal twins (loops/twins.hpp).
#pragma once

#include <Python.h>

namespace narrowfloat::numpy {

// Makes a subclass of dict whose `get` and item assignment keep our dtypes' entries apart, in
// `our_limits`, by scalar type. It is in C++ so that np.finfo of other dtypes is no slower.
PyObject* make_finfo_cache_class(PyObject* our_limits);

}  // namespace narrowfloat::numpy
