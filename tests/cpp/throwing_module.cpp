// Callbacks that throw, behind the guard that all of the extension's callbacks have.
#include <stdexcept>

#include "numpy/guarded.hpp"

namespace {

PyObject* throw_kind(PyObject*, PyObject* kind) {
  return narrowfloat::numpy::guarded([&]() -> PyObject* {
    const long number = PyLong_AsLong(kind);
    const narrowfloat::numpy::ReleaseGil as_loops_do;
    if (number == 0) throw std::bad_alloc();
    if (number == 1) throw std::length_error("too long");
    throw number;
  });
}

PyMethodDef methods[] = {{"throw_kind", throw_kind, METH_O, nullptr}, {}};
PyModuleDef_Slot slots[] = {
#ifdef Py_GIL_DISABLED
    {Py_mod_gil, Py_MOD_GIL_NOT_USED},
#endif
    {}};
PyModuleDef definition{PyModuleDef_HEAD_INIT, "throwing_module", nullptr, 0, methods, slots};

}  // namespace

PyMODINIT_FUNC PyInit_throwing_module() { return PyModuleDef_Init(&definition); }
