#pragma once

#include <Python.h>

namespace narrowfloat::numpy {

// Whether any of these is one of our arrays, scalars or dtypes, in any of their spellings; or holds
// one, as a list or a pandas Series may. Every redirected call asks it of every argument, so it is
// quick.
bool any_involves_ours(PyObject* const* values, Py_ssize_t count);

// For a class that holds arrays but has no `dtype`, such as a DataFrame. `holds_ours(instance)`
// answers for its instances and those of its subclasses.
void add_container(PyTypeObject* type, PyObject* holds_ours);

void prepare_involvement();

}  // namespace narrowfloat::numpy
