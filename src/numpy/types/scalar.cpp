#include "numpy/types/scalar.hpp"

#include "numpy/compat/internals.hpp"
#include "numpy/types/array_functions.hpp"
#include "numpy/types/python_value.hpp"

namespace narrowfloat::numpy {
namespace {

const NarrowType& type_of(PyObject* self) { return *narrow_type_of_scalar(self); }

Owned value_of(PyObject* self) {
  const NarrowType& type = type_of(self);
  return type.to_python(code_of(type, self));
}

template <PyObject* (*convert)(PyObject*)>
PyObject* converted(PyObject* self) {
  return guarded([&] { return convert(value_of(self).get()); });
}

int to_bool(PyObject* self) { return type_of(self).is_nonzero(code_of(type_of(self), self)); }

PyObject* from_python(const NarrowType& type, PyObject* value) {
  std::uint32_t storage = 0;
  checked(set_item(type.descr(), value, reinterpret_cast<char*>(&storage)));
  return make_scalar(type, storage);
}

PyObject* scalar_new(PyTypeObject* scalar_type, PyObject* arguments, PyObject* keywords) {
  return guarded([&] {
    const NarrowType& type = *narrow_type_of_scalar_type(scalar_type);
    if (PyTuple_GET_SIZE(arguments) == 2 && type.element.is_complex() && keywords == nullptr) {
      const double real = exact_value(PyTuple_GET_ITEM(arguments, 0));
      const double imag = exact_value(PyTuple_GET_ITEM(arguments, 1));
      return from_python(type, own(PyComplex_FromDoubles(real, imag)).get());
    }
    if (PyTuple_GET_SIZE(arguments) > 1 || (keywords && PyDict_GET_SIZE(keywords) != 0)) {
      fail(PyExc_TypeError, "%s() takes at most one positional argument", type.name.c_str());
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
    return type.to_text(code_of(type, self)).release();
  });
}

Py_hash_t scalar_hash(PyObject* self) {
  return guarded([&] {
    const Owned value = value_of(self);
    // Python hashes a NaN by its identity, and `value` is a temporary, so hash `self` instead.
    const bool is_nan = own(PyObject_RichCompare(value.get(), value.get(), Py_NE)).get() == Py_True;
    return is_nan ? PyBaseObject_Type.tp_hash(self) : PyObject_Hash(value.get());
  });
}

Owned call_on_value(PyObject* self, const char* method, PyObject* arguments) {
  return own(PyObject_CallObject(own(PyObject_GetAttrString(value_of(self).get(), method)).get(),
                                 arguments));
}

template <const char* method>
PyObject* as_python_does(PyObject* self, PyObject*) {
  return guarded([&] { return call_on_value(self, method, nullptr).release(); });
}

PyObject* scalar_format(PyObject* self, PyObject* arguments) {
  return guarded([&] {
    const char* specification;
    if (!PyArg_ParseTuple(arguments, "s:__format__", &specification)) throw PythonError{};
    return *specification ? call_on_value(self, "__format__", arguments).release()
                          : scalar_repr(self);
  });
}

PyObject* scalar_round(PyObject* self, PyObject* arguments) {
  return guarded([&] {
    Owned rounded = call_on_value(self, "__round__", arguments);
    if (PyLong_Check(rounded.get())) return rounded.release();
    // Convert the rounded decimal to the nearest code, whatever rounding mode is in force.
    const auto [code, flags] = type_of(self).element.codec->from_double(exact_value(rounded.get()));
    report("cast", flags);
    return make_scalar(type_of(self), code);
  });
}

PyObject* scalar_reduce(PyObject* self, PyObject*) {
  return guarded([&] {
    const NarrowType& type = type_of(self);
    return Py_BuildValue("O(Oy#)", scalar_unpickler(), type.descr(),
                         &reinterpret_cast<Scalar*>(self)->storage,
                         static_cast<Py_ssize_t>(type.element.size()));
  });
}

constexpr char is_integer[] = "is_integer", as_integer_ratio[] = "as_integer_ratio",
               truncate[] = "__trunc__";

}  // namespace

void free_scalar(PyObject* self) {
  PyTypeObject* type = Py_TYPE(self);
  type->tp_free(self);
  Py_DECREF(type);
}

PyObject* make_scalar(const NarrowType& type, std::uint32_t code) {
  Scalar* scalar = PyObject_New(Scalar, type.scalar_type);
  if (scalar != nullptr) scalar->storage = code;
  return object(scalar);
}

NarrowType::ScalarClass real_scalar_class(PyTypeObject* base) {
  return {
      base,
      "",
      {{Py_nb_float, slot(converted<PyNumber_Float>)}, {Py_nb_int, slot(converted<PyNumber_Long>)}},
      {{"__round__", scalar_round, METH_VARARGS, nullptr},
       {truncate, as_python_does<truncate>, METH_NOARGS, nullptr},
       {is_integer, as_python_does<is_integer>, METH_NOARGS,
        "Whether the value is a whole number."},
       {as_integer_ratio, as_python_does<as_integer_ratio>, METH_NOARGS,
        "The value as a numerator and a positive denominator, in lowest terms."}}};
}

void create_scalar_type(NarrowType& type) {
  auto [base, doc, slots, own_methods] = type.scalar_class();
  auto& methods = *new std::vector(std::move(own_methods));  // the class keeps pointers into it
  methods.insert(methods.end(), {{"__format__", scalar_format, METH_VARARGS, nullptr},
                                 {"__reduce__", scalar_reduce, METH_NOARGS, nullptr},
                                 {}});
  slots.insert(slots.end(), {{Py_tp_new, slot(scalar_new)},
                             {Py_tp_dealloc, slot(free_scalar)},
                             {Py_tp_free, slot(PyObject_Free)},
                             {Py_tp_repr, slot(scalar_repr)},
                             {Py_tp_str, slot(scalar_repr)},
                             {Py_tp_hash, slot(scalar_hash)},
                             {Py_tp_methods, methods.data()},
                             {Py_tp_doc, doc.data()},
                             {Py_nb_bool, slot(to_bool)},
                             {0, nullptr}});
  const std::string name = "narrowfloat." + type.name;
  PyType_Spec spec{name.c_str(), sizeof(Scalar), 0, Py_TPFLAGS_DEFAULT, slots.data()};
  type.scalar_type =
      reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpecWithBases(&spec, object(base))));
}

}  // namespace narrowfloat::numpy
