// Functions that only choose or repeat elements, and so can copy codes without decoding them.
#include <cmath>

#include "kernels/select/choices.hpp"
#include "numpy/functions/replacements.hpp"
#include "numpy/types/python_value.hpp"
#include "numpy/types/rounding_context.hpp"
#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::numpy {
namespace {

// A float or a small int. For some formats NumPy converts an int to float64 first, which could
// round a large one.
bool is_python_real(PyObject* value) {
  return PyFloat_CheckExact(value) ||
         (PyLong_CheckExact(value) &&
          std::abs(static_cast<double>(PyNumber_AsSsize_t(value, nullptr))) < 0x1p31);
}

std::uint32_t nearest_code(const Codec& codec, double value) {
  const auto [code, flags] = codec.from_double(value);
  report("cast", flags);
  return code;
}

// Runs `kernel` over contiguous arrays of one size, of which the last is the output.
template <std::size_t count, class Kernel>
void run_over(PyArrayObject* const (&arrays)[count], const Kernel& kernel) {
  runtime::Operand operands[count];
  std::ranges::transform(arrays, operands, contiguous_operand);
  const std::size_t size = element_count(arrays[0]);
  const ReleaseGil released(size);
  runtime::for_each_run(
      operands, count - 1, size, runtime::cost::streaming,
      [&](char* const* data, std::size_t n, std::size_t) { return kernel(data, n), Flags{0}; });
}

// For a contiguous array of bytes. NumPy's own copy takes longer to start.
PyObject* copy_bytes(PyArrayObject* array) {
  Owned copy = own(PyArray_NewLikeArray(array, NPY_ANYORDER, nullptr, 0));
  const ReleaseGil released(element_count(array));
  std::memcpy(bytes_of(copy), PyArray_DATA(array), element_count(array));
  return copy.release();
}

PyObject* filter_for_rounding(PyObject* replacement, PyObject* const* arguments, Py_ssize_t given,
                              PyObject* keywords) {
  return guarded([&] {
    if (!current_rounding_mode()) return Py_NewRef(Py_NotImplemented);
    return PyObject_Vectorcall(replacement, arguments, static_cast<std::size_t>(given), keywords);
  });
}

}  // namespace

PyObject* make_rounding_filter(PyObject* replacement) {
  static PyMethodDef method = method_for("rounding_filter", filter_for_rounding);
  return checked(PyCFunction_New(&method, replacement));
}

PyObject* try_nan_to_num(PyObject*, PyObject* const* arguments, Py_ssize_t given,
                         PyObject* keywords) {
  PyObject* values[] = {nullptr, Py_True, nullptr, Py_None, Py_None};
  const auto& [x, copy, nan, posinf, neginf] = values;
  if (!read_arguments({"x", "copy", "nan", "posinf", "neginf"}, arguments, given, keywords, values))
    Py_RETURN_NOTIMPLEMENTED;
  PyArrayObject* const array = as_plain_array(x);
  const NarrowType* const narrow = narrow_type_in(array);
  if (!narrow || PyArray_NDIM(array) == 0 || !PyArray_ISONESEGMENT(array)) Py_RETURN_NOTIMPLEMENTED;
  // Integers have nothing to replace.
  if (narrow->element.is_integer() && copy == Py_True)
    return guarded([&] { return copy_bytes(array); });
  const FloatType* const type = as_float(narrow);
  if (!type || (copy != Py_True && (copy != Py_False || !PyArray_ISWRITEABLE(array))) ||
      (nan && !is_python_real(nan)) || (posinf != Py_None && !is_python_real(posinf)) ||
      (neginf != Py_None && !is_python_real(neginf)))
    Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    const Codec& codec = type->codec;
    Substitutes codes{0, codec.max_code, codec.sign_mask | codec.max_code};
    // In a format without zero, a cast of 0 would give NaN again. Code 0 is its smallest value.
    if (nan && (codec.format.has_zero() || exact_value(nan) != 0))
      codes.nan = nearest_code(codec, exact_value(nan));
    if (posinf != Py_None) codes.positive = nearest_code(codec, exact_value(posinf));
    if (neginf != Py_None) codes.negative = nearest_code(codec, exact_value(neginf));
    Owned result = own(copy == Py_True ? PyArray_NewLikeArray(array, NPY_KEEPORDER, nullptr, 0)
                                       : Py_NewRef(x));
    run_over({array, as_plain_array(result.get())}, [&](char* const* data, std::size_t n) {
      runtime::kernels<ChoiceKernels>().replace_non_finite(codec, codes, data, n);
    });
    return result.release();
  });
}

PyObject* try_where(PyObject*, PyObject* const* arguments, Py_ssize_t given, PyObject* keywords) {
  if (given != 3 || keywords) Py_RETURN_NOTIMPLEMENTED;
  PyArrayObject *const mask = as_plain_array(arguments[0]), *const a = as_plain_array(arguments[1]),
                       *const b = as_plain_array(arguments[2]);
  const FloatType* const type = float_type_in(a);
  const auto lies_alike = [&](PyArrayObject* array) {
    return PyArray_IS_C_CONTIGUOUS(array) && PyArray_SAMESHAPE(array, a);
  };
  if (!type || !mask || !b || PyArray_TYPE(mask) != NPY_BOOL || PyArray_DESCR(a) != type->descr() ||
      PyArray_DESCR(b) != type->descr() || !lies_alike(mask) || !lies_alike(a) || !lies_alike(b))
    Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    Owned result = own(PyArray_NewLikeArray(a, NPY_CORDER, nullptr, 0));
    run_over({mask, a, b, as_plain_array(result.get())}, [&](char* const* data, std::size_t n) {
      runtime::kernels<ChoiceKernels>().where(type->codec, data, n);
    });
    return result.release();
  });
}

PyObject* try_fill(PyObject*, PyObject* const* arguments, Py_ssize_t given, PyObject* keywords) {
  PyObject* values[] = {nullptr, Py_None, nullptr, Py_True};
  const auto& [target, number, casting, where] = values;
  if (!read_arguments({"", "", "casting", "where"}, arguments, given, keywords, values))
    Py_RETURN_NOTIMPLEMENTED;
  auto* const array = reinterpret_cast<PyArrayObject*>(target);
  if (!is_python_real(number) || !PyArray_Check(target) || !float_type_in(array) ||
      (casting && !is_text(casting, "unsafe") && !is_text(casting, "same_kind")))
    Py_RETURN_NOTIMPLEMENTED;
  if (where == Py_True && PyArray_ISWRITEABLE(array) && PyArray_SIZE(array) != 0 &&
      live_rounding_modes == 0)
    return PyArray_FillWithScalar(array, number) < 0 ? nullptr : Py_NewRef(Py_None);
  // NumPy 2.4 would round a Python number to float32 first.
  return guarded([&] {
    const Owned wide = own(PyObject_CallOneArg(object(&PyDoubleArrType_Type), number));
    return PyObject_CallFunction(import_from("numpy", "copyto").get(), "OOsO", target, wide.get(),
                                 "same_kind", where);
  });
}

}  // namespace narrowfloat::numpy
