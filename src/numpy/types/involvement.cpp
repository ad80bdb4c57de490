#include "numpy/types/involvement.hpp"

#include <string_view>

#include "numpy/identity_map.hpp"
#include "numpy/types/scalar.hpp"

namespace narrowfloat::numpy {
namespace {

bool is_our_descr(const PyArray_Descr* descr) {
  const int number = descr->type_num;
  return number >= NPY_USERDEF && number < NPY_VSTRING && narrow_type_numbered(number);
}

bool is_our_array(PyObject* array) {
  return is_our_descr(PyArray_DESCR(reinterpret_cast<PyArrayObject*>(array)));
}

bool is_stored_name(PyObject* text) {
  return PyUnicode_IS_COMPACT_ASCII(text) &&
         std::string_view(static_cast<const char*>(PyUnicode_DATA(text)),
                          static_cast<std::size_t>(PyUnicode_GET_LENGTH(text)))
             .starts_with("narrowfloat.");
}

bool is_dtype_class(PyObject* value) { return Py_IS_TYPE(value, &PyArrayDTypeMeta_Type); }

IdentityMap<PyObject*, 16> containers;
PyObject *array_name, *dtype_name;

// The commonest arguments that are not arrays.
bool is_plainly_foreign(PyObject* value) {
  const PyTypeObject* const type = Py_TYPE(value);
  return value == Py_None || type == &PyLong_Type || type == &PyBool_Type || type == &PyFloat_Type;
}

// Whether another library's array, such as a Series, holds our dtype. Errors in asking are dropped.
bool wraps_ours(PyObject* value) {
  PyTypeObject* const type = Py_TYPE(value);
  if (!_PyType_Lookup(type, array_name)) return false;
  PyObject* holds_ours = nullptr;
  for (PyTypeObject* base = type; base && !holds_ours; base = base->tp_base)
    holds_ours = containers.find(base);
  const Owned answer(holds_ours ? PyObject_CallOneArg(holds_ours, value)
                                : PyObject_GetAttr(value, dtype_name));
  if (!answer) return PyErr_Clear(), false;
  return answer.get() == Py_True || (is_dtype_class(object(Py_TYPE(answer.get()))) &&
                                     is_our_descr(reinterpret_cast<PyArray_Descr*>(answer.get())));
}

enum class Found { nothing, ours, endless_list };

Found search(PyObject* value, int depth);

Found search_items(PyObject* sequence, int depth) {
  // A list may hold itself; no array is nested deeper than this.
  if (depth == NPY_MAXDIMS) return Found::endless_list;
  constexpr Py_ssize_t few = 8;
  bool has_python_number = false;
  for (Py_ssize_t i = 0; const Owned item = item_at(sequence, i); ++i) {
    if (is_plainly_foreign(item.get())) {
      // A list with a Python number never becomes an array of our dtype, so the rest is not read.
      has_python_number |= !PyBool_Check(item.get());
      if (has_python_number && i >= few) break;
    } else if (const Found found = search(item.get(), depth + 1); found != Found::nothing) {
      return found;
    }
  }
  return Found::nothing;
}

bool is_or_wraps_ours(PyObject* value) {
  PyTypeObject* const type = Py_TYPE(value);
  if (type == &PyArray_Type) return is_our_array(value);
  if (is_dtype_class(object(type))) return is_our_descr(reinterpret_cast<PyArray_Descr*>(value));
  if (type == &PyUnicode_Type) return is_stored_name(value);
  if (type == &PyType_Type) return is_our_scalar_type(reinterpret_cast<PyTypeObject*>(value));
  if (type->tp_base == &PyBaseObject_Type) return wraps_ours(value);
  if (PyArray_IsScalar(value, Generic)) return is_our_scalar_type(type);
  if (is_dtype_class(value)) return narrow_type_of(reinterpret_cast<DType*>(value));
  return PyArray_Check(value) ? is_our_array(value) : wraps_ours(value);
}

[[gnu::noinline]] Found search(PyObject* value, int depth) {
  if (PyList_CheckExact(value) || PyTuple_CheckExact(value)) return search_items(value, depth);
  return is_or_wraps_ours(value) ? Found::ours : Found::nothing;
}

}  // namespace

bool any_involves_ours(PyObject* const* values, Py_ssize_t count) {
  for (Py_ssize_t i = 0; i < count; ++i) {
    // Most arguments are settled here, without a call.
    if (Py_IS_TYPE(values[i], &PyArray_Type)) {
      if (is_our_array(values[i])) return true;
    } else if (!is_plainly_foreign(values[i]) && search(values[i], 0) == Found::ours) {
      return true;
    }
  }
  return false;
}

void add_container(PyTypeObject* type, PyObject* holds_ours) {
  containers.set(new_reference(type), Py_NewRef(holds_ours));
}

void prepare_involvement() {
  array_name = checked(PyUnicode_InternFromString("__array__"));
  dtype_name = checked(PyUnicode_InternFromString("dtype"));
}

}  // namespace narrowfloat::numpy
