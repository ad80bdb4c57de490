#include "numpy/types/python_value.hpp"

#include <atomic>
#include <cmath>

namespace narrowfloat::numpy {
namespace {

// Only a double with few bits can be a narrow value or a tie, where digits beyond it would matter.
bool may_be_boundary(double nearest) {
  return !std::isnan(nearest) && (std::bit_cast<std::uint64_t>(nearest) & 0xffffffff) == 0;
}

bool holds(PyObject* a, int relation, PyObject* b) {
  return checked(PyObject_RichCompareBool(a, b, relation));
}

double sticky_by_comparison(PyObject* exact, PyObject* approximation, double nearest) {
  if (holds(exact, Py_EQ, approximation)) return nearest;
  return sticky_double(nearest, holds(exact, Py_LT, approximation) ? -1 : 1);
}

// The import is not in the static's initialiser, because importing releases the GIL. A second
// thread could then take the GIL and wait for the initialiser, which would deadlock.
PyObject* decimal_type() {
  static std::atomic<PyObject*> type{nullptr};
  if (type == nullptr) type = import_from("decimal", "Decimal").release();
  return type;
}

double value_of_text(PyObject* text) {
  const double nearest = PyFloat_AS_DOUBLE(own(PyFloat_FromString(text)).get());
  if (!may_be_boundary(nearest)) return nearest;

  PyObject* const decimal = decimal_type();
  const Owned unicode = own(
      PyBytes_Check(text) ? PyUnicode_FromEncodedObject(text, "ascii", nullptr) : Py_NewRef(text));
  const Owned exact(PyObject_CallOneArg(decimal, unicode.get()));
  if (!exact) {
    // The exponent is beyond even Decimal, so the value is as good as zero or overflows.
    if (!PyErr_ExceptionMatches(PyExc_ArithmeticError)) throw PythonError{};
    PyErr_Clear();
    return std::isinf(nearest) ? std::nextafter(nearest, 0.0) : nearest;
  }
  const Owned approximation = own(PyObject_CallMethod(decimal, "from_float", "d", nearest));
  return sticky_by_comparison(exact.get(), approximation.get(), nearest);
}

double value_of_number(PyObject* number) {
  Owned approximation(PyNumber_Float(number));
  if (!approximation) {
    if (!PyErr_ExceptionMatches(PyExc_OverflowError)) throw PythonError{};
    PyErr_Clear();
    const bool negative = holds(number, Py_LT, own(PyLong_FromLong(0)).get());
    approximation = own(PyFloat_FromDouble(negative ? -HUGE_VAL : HUGE_VAL));
  }
  const double nearest = PyFloat_AS_DOUBLE(approximation.get());
  // Numbers that can give their exact ratio also compare exactly with floats.
  if (!may_be_boundary(nearest) || !PyObject_HasAttrString(number, "as_integer_ratio")) {
    return nearest;
  }
  return sticky_by_comparison(number, approximation.get(), nearest);
}

}  // namespace

double exact_value(PyObject* value) {
  if (PyFloat_Check(value)) return PyFloat_AS_DOUBLE(value);
  if (PyLong_Check(value)) {
    int overflowed;
    const long long small = PyLong_AsLongLongAndOverflow(value, &overflowed);
    return overflowed ? value_of_number(value) : sticky_double(small);
  }
  if (PyUnicode_Check(value) || PyBytes_Check(value)) return value_of_text(value);
  if (value == Py_None) return std::nan("");
  if (PyArray_IsScalar(value, Integer)) return exact_value(own(PyNumber_Index(value)).get());
  if (PySequence_Check(value) && !PyArray_IsZeroDim(value)) {
    fail(PyExc_ValueError, "setting an array element with a sequence.");
  }
  return value_of_number(value);
}

}  // namespace narrowfloat::numpy
