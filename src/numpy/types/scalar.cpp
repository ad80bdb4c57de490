#include "numpy/types/scalar.hpp"

#include <cmath>

#include "numpy/types/array_functions.hpp"
#include "numpy/types/float/text.hpp"

namespace narrowfloat::numpy {
namespace {

const NarrowType& type_of(PyObject* self) { return *narrow_type_of_scalar(self); }

PyObject* to_float(PyObject* self) { return PyFloat_FromDouble(value_of(type_of(self), self)); }

PyObject* to_int(PyObject* self) { return PyLong_FromDouble(value_of(type_of(self), self)); }

int to_bool(PyObject* self) { return value_of(type_of(self), self) != 0; }

PyObject* from_python(const NarrowType& type, PyObject* value) {
  std::uint16_t storage = 0;
  checked(set_item(type.descr(), value, reinterpret_cast<char*>(&storage)));
  return make_scalar(type, storage);
}

PyObject* scalar_new(PyTypeObject* scalar_type, PyObject* arguments, PyObject* keywords) {
  return guarded([&] {
    const NarrowType& type = *narrow_type_of_scalar_type(scalar_type);
    if (PyTuple_GET_SIZE(arguments) > 1 || (keywords && PyDict_GET_SIZE(keywords) != 0)) {
      fail(PyExc_TypeError, "%s() takes at most one positional argument", type.codec.format.name);
    }
    if (PyTuple_GET_SIZE(arguments) == 0) return make_scalar(type, 0);
    PyObject* value = PyTuple_GET_ITEM(arguments, 0);
    if (PyFloat_Check(value) || PyLong_Check(value) || PyUnicode_Check(value)) {
      return from_python(type, value);
    }
    // As NumPy's scalar types do, turn a sequence into an array.
    PyObject* array =
        PyArray_FromAny(value, new_reference(type.descr()), 0, 0, NPY_ARRAY_FORCECAST, nullptr);
    return PyArray_Return(reinterpret_cast<PyArrayObject*>(checked(array)));
  });
}

PyObject* scalar_repr(PyObject* self) {
  return guarded([&] {
    const NarrowType& type = type_of(self);
    return shortest_text(type.codec, code_of(type, self)).release();
  });
}

Py_hash_t scalar_hash(PyObject* self) {
  return guarded([&] {
    const Owned value = own(to_float(self));
    return std::isnan(PyFloat_AS_DOUBLE(value.get())) ? PyBaseObject_Type.tp_hash(self)
                                                      : PyObject_Hash(value.get());
  });
}

Owned call_on_float(PyObject* self, const char* method, PyObject* arguments) {
  return own(PyObject_CallObject(
      own(PyObject_GetAttrString(own(to_float(self)).get(), method)).get(), arguments));
}

template <const char* method>
PyObject* as_float_does(PyObject* self, PyObject*) {
  return guarded([&] { return call_on_float(self, method, nullptr).release(); });
}

PyObject* scalar_format(PyObject* self, PyObject* arguments) {
  return guarded([&] {
    const char* specification;
    if (!PyArg_ParseTuple(arguments, "s:__format__", &specification)) throw PythonError{};
    return *specification ? call_on_float(self, "__format__", arguments).release()
                          : scalar_repr(self);
  });
}

PyObject* scalar_round(PyObject* self, PyObject* arguments) {
  return guarded([&] {
    Owned rounded = call_on_float(self, "__round__", arguments);
    return PyLong_Check(rounded.get()) ? rounded.release()
                                       : from_python(type_of(self), rounded.get());
  });
}

PyObject* scalar_reduce(PyObject* self, PyObject*) {
  return guarded([&] {
    const NarrowType& type = type_of(self);
    return Py_BuildValue("O(Oy#)", import_from("numpy._core.multiarray", "scalar").get(),
                         type.descr(), &reinterpret_cast<Scalar*>(self)->storage,
                         Py_ssize_t{type.codec.bytes});
  });
}

void scalar_dealloc(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

constexpr char is_integer[] = "is_integer", as_integer_ratio[] = "as_integer_ratio",
               truncate[] = "__trunc__";

}  // namespace

PyObject* make_scalar(const NarrowType& type, std::uint32_t code) {
  Scalar* scalar = PyObject_New(Scalar, type.scalar_type);
  if (scalar != nullptr) scalar->storage = static_cast<std::uint16_t>(code);
  return object(scalar);
}

void create_scalar_type(NarrowType& type) {
  static PyMethodDef methods[] = {
      {"__format__", scalar_format, METH_VARARGS, nullptr},
      {"__round__", scalar_round, METH_VARARGS, nullptr},
      {"__reduce__", scalar_reduce, METH_NOARGS, nullptr},
      {truncate, as_float_does<truncate>, METH_NOARGS, nullptr},
      {is_integer, as_float_does<is_integer>, METH_NOARGS, "Whether the value is a whole number."},
      {as_integer_ratio, as_float_does<as_integer_ratio>, METH_NOARGS,
       "The value as a numerator and a positive denominator, in lowest terms."},
      {}};
  const Format& format = type.codec.format;
  std::string doc = "A floating-point type of " + std::to_string(format.bits()) + " bits, with " +
                    std::to_string(format.exponent_bits) + " for the exponent and " +
                    std::to_string(format.mantissa_bits) + " for the mantissa. Usable as a dtype.";

  std::vector<PyType_Slot> slots = operator_slots();
  slots.insert(slots.end(), {{Py_tp_new, slot(scalar_new)},
                             {Py_tp_dealloc, slot(scalar_dealloc)},
                             {Py_tp_free, slot(PyObject_Free)},
                             {Py_tp_repr, slot(scalar_repr)},
                             {Py_tp_str, slot(scalar_repr)},
                             {Py_tp_hash, slot(scalar_hash)},
                             {Py_tp_methods, methods},
                             {Py_tp_doc, doc.data()},
                             {Py_nb_float, slot(to_float)},
                             {Py_nb_int, slot(to_int)},
                             {Py_nb_bool, slot(to_bool)},
                             {0, nullptr}});
  const std::string name = std::string("narrowfloat.") + format.name;
  PyType_Spec spec{name.c_str(), sizeof(Scalar), 0, Py_TPFLAGS_DEFAULT, slots.data()};
  type.scalar_type = reinterpret_cast<PyTypeObject*>(
      checked(PyType_FromSpecWithBases(&spec, object(&PyFloatingArrType_Type))));
}

}  // namespace narrowfloat::numpy
