// Python's and NumPy's C API, and the few conveniences that every file here uses.
#pragma once

#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_2_0_API_VERSION
#define NPY_TARGET_VERSION NPY_2_4_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL narrowfloat_array_api
#define PY_UFUNC_UNIQUE_SYMBOL narrowfloat_ufunc_api
#ifndef NARROWFLOAT_OWNS_NUMPY_API
#define NO_IMPORT_ARRAY
#define NO_IMPORT_UFUNC
#endif
#include <numpy/arrayobject.h>
#include <numpy/arrayscalars.h>
#include <numpy/ufuncobject.h>

#include <memory>
#include <type_traits>

#include "numpy/guarded.hpp"
#include "runtime/processor/fp_state.hpp"

namespace narrowfloat::numpy {

using DType = PyArray_DTypeMeta;

static_assert(std::endian::native == std::endian::little, "codes are read as little-endian");
static_assert(flag::divide_by_zero == NPY_FPE_DIVIDEBYZERO && flag::overflow == NPY_FPE_OVERFLOW &&
              flag::invalid == NPY_FPE_INVALID);

template <class T>
PyObject* object(T* pointer) {
  return reinterpret_cast<PyObject*>(pointer);
}

template <class T>
T* new_reference(T* pointer) {
  Py_XINCREF(object(pointer));
  return pointer;
}

template <class Function>
void* slot(Function* function) {
  return reinterpret_cast<void*>(function);
}

// Passes on the result of a C API call, or throws if it says that the call failed.
template <class T>
T checked(T result) {
  if constexpr (std::is_pointer_v<T>) {
    if (result == nullptr) throw PythonError{};
  } else {
    if (result < 0) throw PythonError{};
  }
  return result;
}

struct Release {
  void operator()(PyObject* owned) const { Py_DECREF(owned); }
};
using Owned = std::unique_ptr<PyObject, Release>;

template <class T>
Owned own(T* new_reference) {
  return Owned(object(checked(new_reference)));
}

inline Owned import_from(const char* module, const char* name) {
  return own(PyObject_GetAttrString(own(PyImport_ImportModule(module)).get(), name));
}

// Null if there is no such item. The reference is owned, since another thread may drop the item.
inline Owned item_in_dict(PyObject* dict, PyObject* key) {
#ifdef Py_GIL_DISABLED
  PyObject* item;
  checked(PyDict_GetItemRef(dict, key, &item));
#else
  PyObject* const item = Py_XNewRef(PyDict_GetItemWithError(dict, key));
  if (item == nullptr && PyErr_Occurred()) throw PythonError{};
#endif
  return Owned(item);
}

// Likewise, of a list or a tuple.
inline Owned item_at(PyObject* sequence, Py_ssize_t index) {
  if (index >= PySequence_Fast_GET_SIZE(sequence)) return nullptr;
#ifdef Py_GIL_DISABLED
  if (PyList_Check(sequence)) {
    Owned item(PyList_GetItemRef(sequence, index));
    if (!item) PyErr_Clear();
    return item;
  }
#endif
  return Owned(Py_NewRef(PySequence_Fast_GET_ITEM(sequence, index)));
}

template <class... Arguments>
[[noreturn]] void fail(PyObject* type, const char* format, Arguments... arguments) {
  PyErr_Format(type, format, arguments...);
  throw PythonError{};
}

// Runs the body of an inner loop, and leaves the flags that it returns for NumPy to find.
template <class Body>
int run_loop(Body body) {
  return guarded([&] {
    runtime::FpScope scope;
    scope.raise(body());
    return 0;
  });
}

// Warns or throws as np.errstate says, where no NumPy loop is there to do it.
inline void report(const char* operation, Flags flags) {
  if (flags != 0) checked(PyUFunc_GiveFloatingpointErrors(operation, static_cast<int>(flags)));
}

}  // namespace narrowfloat::numpy
