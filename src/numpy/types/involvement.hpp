#pragma once

#include <Python.h>

namespace narrowfloat::numpy {

// Whether this is one of our arrays, scalars or dtypes, in any of their spellings, or a list or
// tuple that starts with one. Every redirected call asks it of every argument, so it is quick.
bool involves_ours(PyObject* value);

}  // namespace narrowfloat::numpy
