#include "numpy/compat/indexing.hpp"

#include "numpy/api.hpp"
#include "numpy/compat/publish.hpp"
#include "numpy/types/float/type.hpp"
#include "numpy/types/rounding_context.hpp"

namespace narrowfloat::numpy {
namespace {

PyObject *convert_index, *spread_value;

// After NumPy has refused `index`: one to try instead, or null with an error still set.
[[gnu::noinline]] Owned second_try(PyObject* index) {
  if (!PyErr_ExceptionMatches(PyExc_IndexError)) return nullptr;
  PyObject *type, *value, *traceback;
  PyErr_Fetch(&type, &value, &traceback);
  Owned converted(PyObject_CallOneArg(convert_index, index));
  if (converted.get() == Py_NotImplemented) return PyErr_Restore(type, value, traceback), nullptr;
  for (PyObject* part : {type, value, traceback}) Py_XDECREF(part);
  return converted;
}

// A subclass has copied its base's slot, unless it has a method of its own.
template <class Function>
void replace_in_family(PyTypeObject* type, Function PyMappingMethods::* member, Function original,
                       Function replacement) {
  if (type->tp_as_mapping->*member == original) publish(type->tp_as_mapping->*member, replacement);
  const Owned subclasses =
      own(PyObject_CallMethod(object(&PyType_Type), "__subclasses__", "O", object(type)));
  for (Py_ssize_t i = 0; i < PyList_GET_SIZE(subclasses.get()); ++i)
    replace_in_family(reinterpret_cast<PyTypeObject*>(PyList_GET_ITEM(subclasses.get(), i)), member,
                      original, replacement);
}

// The method `name` holds the slot's function too: for `super()`, and for subclasses yet to come.
template <class Function>
void replace(PyTypeObject* type, const char* name, Function PyMappingMethods::* member,
             Function replacement) {
  const Function original = type->tp_as_mapping->*member;
  const Owned method = own(PyObject_GetAttrString(object(type), name));
  auto* const wrapper = reinterpret_cast<PyWrapperDescrObject*>(method.get());
  if (Py_IS_TYPE(wrapper, &PyWrapperDescr_Type) && wrapper->d_wrapped == slot(original))
    publish(wrapper->d_wrapped, slot(replacement));
  replace_in_family(type, member, original, replacement);
}

enum class Indexed { array, flat };

[[gnu::noinline]] PyObject* value_to_assign(PyArrayObject* array, PyObject* self, PyObject* index,
                                            PyObject* value) {
  return guarded([&] {
    const bool is_one_element = PyLong_CheckExact(index) && PyArray_NDIM(array) == 1;
    const bool may_draw = !is_one_element && float_type_of(NPY_DTYPE(PyArray_DESCR(array)));
    const SharedMode mode = may_draw ? current_rounding_mode() : nullptr;
    if (!mode || mode->options.rounding != Rounding::stochastic) return Py_NewRef(value);
    return PyObject_CallFunctionObjArgs(spread_value, self, index, value, nullptr);
  });
}

// Each type needs functions of its own, which know its original ones.
template <Indexed indexed>
void redirect_in(PyTypeObject* type) {
  static PyMappingMethods original;
  original = *type->tp_as_mapping;
  const binaryfunc get = [](PyObject* self, PyObject* index) -> PyObject* {
    see_published();
    if (PyObject* result = original.mp_subscript(self, index)) return result;
    const Owned converted = second_try(index);
    return converted ? original.mp_subscript(self, converted.get()) : nullptr;
  };
  const objobjargproc set = [](PyObject* self, PyObject* index, PyObject* value) {
    see_published();
    Owned spread;
    if (live_rounding_modes.load(std::memory_order_relaxed) != 0 && value) [[unlikely]] {
      PyArrayObject* const array = indexed == Indexed::array
                                       ? reinterpret_cast<PyArrayObject*>(self)
                                       : reinterpret_cast<PyArrayIterObject*>(self)->ao;
      spread.reset(value = value_to_assign(array, self, index, value));
      if (!spread) return -1;
    }
    if (original.mp_ass_subscript(self, index, value) == 0) return 0;
    const Owned converted = second_try(index);
    return converted ? original.mp_ass_subscript(self, converted.get(), value) : -1;
  };
  replace(type, "__getitem__", &PyMappingMethods::mp_subscript, get);
  replace(type, "__setitem__", &PyMappingMethods::mp_ass_subscript, set);
}

}  // namespace

void redirect_indexing(PyObject* convert, PyObject* spread) {
  if (convert_index) return;
  convert_index = Py_NewRef(convert), spread_value = Py_NewRef(spread);
  redirect_in<Indexed::array>(&PyArray_Type);
  redirect_in<Indexed::flat>(&PyArrayIter_Type);
}

}  // namespace narrowfloat::numpy
