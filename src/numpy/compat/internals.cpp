#include "numpy/compat/internals.hpp"

#include <algorithm>
#include <cstdio>
#include <string>

namespace narrowfloat::numpy {
namespace {

std::string version;
std::pair<int, int> release;
PyObject *unpickler, *no_loop_error;
PyUFuncGenericFunction float32_add;
void* float32_add_data;

PyObject* find(const char* module, const char* name) {
  try {
    return import_from(module, name).release();
  } catch (const PythonError&) {
    PyErr_Clear();
    fail_to_support_numpy((std::string(module) + " has " + name).c_str());
  }
}

void find_float32_add() {
  const auto* add = reinterpret_cast<PyUFuncObject*>(numpy_ufunc("add"));
  for (int i = 0; i < add->ntypes && float32_add == nullptr; ++i) {
    if (std::count(add->types + 3 * i, add->types + 3 * i + 3, NPY_FLOAT) != 3) continue;
    float32_add = add->functions[i], float32_add_data = add->data[i];
  }
  float values[] = {1, 2, 0};
  char* const data[] = {reinterpret_cast<char*>(values), reinterpret_cast<char*>(values + 1),
                        reinterpret_cast<char*>(values + 2)};
  const npy_intp one = 1, strides[] = {4, 4, 4};
  if (float32_add != nullptr) add_with_numpys_float32_loop(data, &one, strides);
  if (values[2] != 3) fail_to_support_numpy("np.add has a plain loop for float32");
}

}  // namespace

void find_numpy_internals() {
  // The C API's version need not change with each release, so ask for the release itself.
  version = checked(PyUnicode_AsUTF8(import_from("numpy", "__version__").get()));
  std::sscanf(version.c_str(), "%d.%d", &release.first, &release.second);
  unpickler = find("numpy._core.multiarray", "scalar");
  no_loop_error = find("numpy._core._exceptions", "_UFuncNoLoopError");
  find_float32_add();
}

void fail_to_support_numpy(const char* expectation) {
  fail(PyExc_ImportError,
       "narrowfloat cannot run on NumPy %s: it expects that %s. Install a newer narrowfloat or an "
       "older NumPy",
       version.c_str(), expectation);
}

bool numpy_is_at_least(int major, int minor) { return release >= std::pair(major, minor); }

PyObject* numpy_ufunc(const char* name) {
  PyObject* ufunc = find("numpy._core.umath", name);
  if (!PyObject_TypeCheck(ufunc, &PyUFunc_Type))
    fail_to_support_numpy((std::string(name) + " is a ufunc").c_str());
  return ufunc;
}

PyObject* scalar_unpickler() { return unpickler; }

void fail_for_want_of_loop(PyObject* ufunc, DType* left, DType* right) {
  PyErr_SetObject(no_loop_error, own(Py_BuildValue("O(OOO)", ufunc, left, right, Py_None)).get());
  throw PythonError{};
}

void add_with_numpys_float32_loop(char* const* data, const npy_intp* n, const npy_intp* strides) {
  float32_add(const_cast<char**>(data), n, strides, float32_add_data);
}

}  // namespace narrowfloat::numpy
