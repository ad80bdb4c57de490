// Decides whether a call involves our types, and so whether it is redirected to our code.
#pragma once

#include <Python.h>

namespace narrowfloat::numpy {

// Whether any value is one of our arrays, scalars or dtypes, however spelled, or holds one, as a
// list or a pandas Series may. Every redirected call runs this on its arguments, so keep it fast.
bool any_involves_ours(PyObject* const* values, Py_ssize_t count);

// For a class that holds arrays but has no `dtype`, such as a DataFrame. `holds_ours(instance)`
// answers for its instances and those of its subclasses.
void add_container(PyTypeObject* type, PyObject* holds_ours);

void prepare_involvement();

}  // namespace narrowfloat::numpy
