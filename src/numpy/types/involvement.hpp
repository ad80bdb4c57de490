#pragma once

#include <Python.h>

namespace narrowfloat::numpy {

// Whether any of these is one of our arrays, scalars or dtypes, in any of their spellings, or a
// list or tuple that starts with one. Every redirected call asks it of every argument, so it is
// quick.
bool any_involves_ours(PyObject* const* values, Py_ssize_t count);

}  // namespace narrowfloat::numpy
