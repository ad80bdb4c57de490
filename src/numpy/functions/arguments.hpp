// Reading the arguments of a call that has been redirected to a function in C.
#pragma once

#include <algorithm>
#include <string_view>

#include "numpy/types/float/type.hpp"

namespace narrowfloat::numpy {

// The signature of a replacement in C: Python's METH_FASTCALL | METH_KEYWORDS. A replacement
// returns NotImplemented for a call that it does not take. It takes no call that NumPy would
// refuse, so that the error is NumPy's own.
using Replacement = PyObject*(PyObject*, PyObject* const* arguments, Py_ssize_t given,
                              PyObject* keywords);

inline PyMethodDef method_for(const char* name, Replacement* function) {
  return {name, reinterpret_cast<PyCFunction>(slot(function)), METH_FASTCALL | METH_KEYWORDS,
          nullptr};
}

// A plain array is an ndarray, not a subclass, in native byte order. Null for anything else, and
// for a missing argument.
inline PyArrayObject* as_plain_array(PyObject* value) {
  auto* array = reinterpret_cast<PyArrayObject*>(value);
  return value && PyArray_CheckExact(value) && PyArray_ISNOTSWAPPED(array) ? array : nullptr;
}

// Null if the array is null or has another kind of dtype.
inline const NarrowType* narrow_type_in(PyArrayObject* array) {
  return array ? narrow_type_of(NPY_DTYPE(PyArray_DESCR(array))) : nullptr;
}
inline const FloatType* float_type_in(PyArrayObject* array) {
  return as_float(narrow_type_in(array));
}

inline bool is_text(PyObject* value, std::string_view text) {
  return PyUnicode_Check(value) && PyUnicode_IS_COMPACT_ASCII(value) &&
         text == std::string_view(static_cast<const char*>(PyUnicode_DATA(value)),
                                  static_cast<std::size_t>(PyUnicode_GET_LENGTH(value)));
}

// Stores each argument in `values`, at the index of its name; the others keep their defaults. An
// empty name is positional only. Returns false for an extra, unknown or repeated argument.
template <std::size_t count>
bool read_arguments(const std::string_view (&names)[count], PyObject* const* arguments,
                    Py_ssize_t given, PyObject* keywords, PyObject* (&values)[count]) {
  if (given > Py_ssize_t{count}) return false;
  std::copy_n(arguments, given, values);
  for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); ++i) {
    const auto name = std::find_if(names + given, names + count, [&](std::string_view each) {
      return !each.empty() && is_text(PyTuple_GET_ITEM(keywords, i), each);
    });
    if (name == names + count) return false;
    values[name - names] = arguments[given + i];
  }
  return true;
}

// The index counted from zero, or nothing unless `value` is an integer that is in range.
template <class Index>
std::optional<Index> read_index(PyObject* value, Index length) {
  if (!PyLong_CheckExact(value) && !PyArray_IsScalar(value, Integer)) return std::nullopt;
  const Py_ssize_t index = PyNumber_AsSsize_t(value, nullptr);
  if (index < -length || index >= length) return std::nullopt;
  return static_cast<Index>(index < 0 ? index + length : index);
}

inline std::optional<int> read_axis(PyObject* axis, int ndim) { return read_index(axis, ndim); }

inline std::size_t element_count(PyArrayObject* array) {
  return static_cast<std::size_t>(PyArray_SIZE(array));
}

inline char* bytes_of(const Owned& array) {
  return PyArray_BYTES(reinterpret_cast<PyArrayObject*>(array.get()));
}

}  // namespace narrowfloat::numpy
