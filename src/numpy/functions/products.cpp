// Products of two plain arrays of one of our types. They are in C because Python's overhead would
// outweigh a short product.
#include <algorithm>

#include "kernels/integer/interface.hpp"
#include "numpy/arrays.hpp"
#include "numpy/compat/redirect.hpp"
#include "numpy/functions/replacements.hpp"
#include "numpy/types/float/type.hpp"
#include "numpy/types/integer/type.hpp"
#include "numpy/types/result_dtypes.hpp"
#include "runtime/matmul/integer_tables.hpp"
#include "runtime/matmul/lanewise.hpp"
#include "runtime/matmul/matmul.hpp"
#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::numpy {
namespace {

// Two vectors or matrices that kernels can read as they lie.
struct Factors {
  PyArrayObject *a, *b;
  const FloatType* type;

  Owned new_result(int dimensions, const npy_intp* shape) const {
    PyArray_Descr* const descr = new_reference(product_dtype(type->dtype)->singleton);
    return own(PyArray_NewFromDescr(&PyArray_Type, descr, dimensions, shape, nullptr, nullptr, 0,
                                    nullptr));
  }

  Factor lines_of(PyArrayObject* array, int line_axis, int depth_axis) const {
    return {PyArray_BYTES(array), PyArray_STRIDE(array, line_axis),
            PyArray_STRIDE(array, depth_axis), type->element};
  }
};

bool is_plain(PyObject* value) {
  const auto* array = reinterpret_cast<PyArrayObject*>(value);
  return PyArray_CheckExact(value) && (PyArray_NDIM(array) == 1 || PyArray_NDIM(array) == 2) &&
         PyArray_ISBEHAVED_RO(array);
}

// Calls `multiply` if the first two arguments are plain arrays of one float format. It may return
// null to decline.
template <class Multiply>
PyObject* with_factors(bool is_call_expected, PyObject* const* arguments, Multiply multiply) {
  if (!is_call_expected || !std::all_of(arguments, arguments + 2, is_plain))
    Py_RETURN_NOTIMPLEMENTED;
  auto* const a = reinterpret_cast<PyArrayObject*>(arguments[0]);
  auto* const b = reinterpret_cast<PyArrayObject*>(arguments[1]);
  const FloatType* type = float_type_of(NPY_DTYPE(PyArray_DESCR(a)));
  if (type == nullptr || PyArray_TYPE(a) != PyArray_TYPE(b)) Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    Owned result = multiply(Factors{a, b, type});
    return result ? PyArray_Return(reinterpret_cast<PyArrayObject*>(result.release()))
                  : Py_NewRef(Py_NotImplemented);
  });
}

std::size_t length_of(PyArrayObject* array, int axis) {
  return static_cast<std::size_t>(PyArray_DIM(array, axis));
}

// Runs `kernel` and reports its flags, or returns false if it declines by returning none. Only a
// long product releases the GIL and watches for Ctrl-C.
template <class Kernel>
bool run(const char* name, std::size_t results, std::size_t terms, Kernel kernel) {
  std::optional<Flags> flags;
  if (results < 1024 && terms < short_work && results * terms < short_work) {
    flags = (runtime::FpScope(), kernel());
    report(name, flags.value_or(0));
  } else {
    run_kernel(name, [&] { return (flags = kernel()).value_or(0); });
  }
  return flags.has_value();
}

Owned dot(const Factors& given) {
  const int has_rows = PyArray_NDIM(given.a) - 1, has_columns = PyArray_NDIM(given.b) - 1;
  const std::size_t depth = length_of(given.a, has_rows);
  if (depth != length_of(given.b, 0)) return nullptr;
  const npy_intp shape[] = {has_rows ? PyArray_DIM(given.a, 0) : 1,
                            has_columns ? PyArray_DIM(given.b, 1) : 1};
  Owned result = given.new_result(has_rows + has_columns, shape + !has_rows);
  const runtime::Operand out = contiguous_operand(as_plain_array(result.get()));
  const Matmul product{given.lines_of(given.a, 0, has_rows),
                       given.lines_of(given.b, has_columns, 0),
                       out.data,
                       shape[1] * out.stride,
                       out.stride,
                       out.element,
                       static_cast<std::size_t>(shape[0]),
                       static_cast<std::size_t>(shape[1]),
                       depth};
  run("dot", product.rows * product.columns, depth,
      [&] { return std::optional(runtime::matmul(product)); });
  return result;
}

// Null unless the vectors are contiguous and have one length.
PyObject* dot_of_integers(Element element, PyArrayObject* a, PyArrayObject* b) {
  if (!PyArray_SAMESHAPE(a, b) || !PyArray_ISONESEGMENT(a) || !PyArray_ISONESEGMENT(b))
    return nullptr;
  const std::size_t n = length_of(a, 0);
  std::uint32_t total = (ReleaseGil(n), runtime::kernels<IntegerKernels>().dot(
                                            element, static_cast<std::uint8_t*>(PyArray_DATA(a)),
                                            static_cast<std::uint8_t*>(PyArray_DATA(b)), n));
  return checked(PyArray_Scalar(&total, PyArray_Int32DType.singleton, nullptr));
}

// Null unless the vector is contiguous, and the table is so along an axis that is long enough.
PyObject* table_of_integers_times(Element element, PyArrayObject* table, int summed_axis,
                                  PyArrayObject* vector) {
  const int dense = PyArray_STRIDE(table, 1) == 1;
  const IntegerTable rows{element.integer_format(), PyArray_BYTES(table),
                          PyArray_STRIDE(table, !dense), length_of(table, !dense),
                          length_of(table, dense)};
  if (PyArray_NDIM(vector) != 1 || !PyArray_ISONESEGMENT(vector) ||
      length_of(vector, 0) != length_of(table, summed_axis) || PyArray_STRIDE(table, dense) != 1 ||
      rows.width < IntegerTableKernels::narrowest)
    return nullptr;
  Owned sums = own(PyArray_ZEROS(1, PyArray_DIMS(table) + !summed_axis, NPY_INT32, 0));
  run("matmul", rows.rows, rows.width, [&] {
    runtime::multiply_integer_table(rows, PyArray_BYTES(vector), dense == summed_axis,
                                    reinterpret_cast<std::uint32_t*>(bytes_of(sums)));
    return std::optional(Flags{0});
  });
  return sums.release();
}

Owned correlate(const Factors& given, PyObject* mode) {
  const std::size_t n = length_of(given.a, 0), m = length_of(given.b, 0);
  const auto is = [&](const char* name) {
    return PyUnicode_Check(mode) && PyUnicode_CompareWithASCIIString(mode, name) == 0;
  };
  const bool is_valid = is("valid"), is_full = is("full");
  if (PyArray_NDIM(given.a) != 1 || PyArray_NDIM(given.b) != 1 || m == 0 || m > n ||
      !(is_valid || is_full || is("same")))
    return nullptr;
  const std::size_t count = is_valid ? n - m + 1 : is_full ? n + m - 1 : n;
  const std::size_t before = is_valid ? 0 : is_full ? m - 1 : m / 2;
  const auto length = static_cast<npy_intp>(count);
  Owned result = given.new_result(1, &length);
  const Factor values = given.lines_of(given.a, 0, 0), weights = given.lines_of(given.b, 0, 0);
  const runtime::Operand out = contiguous_operand(as_plain_array(result.get()));
  const auto vector = [](const Factor& factor) {
    return runtime::Operand{const_cast<char*>(factor.data), factor.depth_stride, factor.element};
  };
  const bool is_done = run("correlate", count, m, [&] {
    // The correlation kernel gives each result a vector lane, so a few results would waste most.
    if (is_valid && count < 32) {
      return std::optional(
          runtime::matmul({weights, values, out.data, 0, out.stride, out.element, 1, count, m}));
    }
    return runtime::correlate({vector(values), vector(weights), out, n, m, count, before});
  });
  return is_done ? std::move(result) : nullptr;
}

Owned row_dots(const Factors& given) {
  if (PyArray_NDIM(given.a) != 2 || !PyArray_SAMESHAPE(given.a, given.b)) return nullptr;
  const Factor a = given.lines_of(given.a, 0, 1), b = given.lines_of(given.b, 0, 1);
  const std::size_t lines = length_of(given.a, 0), depth = length_of(given.a, 1);
  if (a.runs_along_depth() || b.runs_along_depth()) return nullptr;
  Owned result = given.new_result(1, PyArray_DIMS(given.a));
  const bool is_done = run("einsum", lines, depth, [&] {
    return runtime::multiply_lines(a, b, lines, depth,
                                   contiguous_operand(as_plain_array(result.get())));
  });
  return is_done ? std::move(result) : nullptr;
}

}  // namespace

PyObject* try_integer_product(PyObject*, PyObject* const* arguments, Py_ssize_t count,
                              PyObject* names) {
  if (count != 2 || names || !std::all_of(arguments, arguments + 2, is_plain))
    Py_RETURN_NOTIMPLEMENTED;
  auto* const a = reinterpret_cast<PyArrayObject*>(arguments[0]);
  auto* const b = reinterpret_cast<PyArrayObject*>(arguments[1]);
  const IntegerType* const type = integer_type_of(NPY_DTYPE(PyArray_DESCR(a)));
  if (!type || PyArray_TYPE(a) != PyArray_TYPE(b)) Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    PyObject* const result = PyArray_NDIM(a) == 2 ? table_of_integers_times(type->element, a, 1, b)
                             : PyArray_NDIM(b) == 2
                                 ? table_of_integers_times(type->element, b, 0, a)
                                 : dot_of_integers(type->element, a, b);
    return result ? result : Py_NewRef(Py_NotImplemented);
  });
}

PyObject* try_dot(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  Owned of_floats(with_factors(count == 2 && !names, arguments, dot));
  return of_floats.get() == Py_NotImplemented
             ? try_integer_product(nullptr, arguments, count, names)
             : of_floats.release();
}

PyObject* leave_simple_product(PyObject*, PyObject* const* arguments, Py_ssize_t count,
                               PyObject* names) {
  PyObject* values[] = {nullptr, nullptr, Py_None, Py_None, nullptr};
  const auto& [left, right, out, dtype, casting] = values;
  if (!read_arguments({"", "", "out", "dtype", "casting"}, arguments, count, names, values))
    Py_RETURN_NOTIMPLEMENTED;
  PyArrayObject *const a = as_plain_array(left), *const b = as_plain_array(right),
                       *const target = as_plain_array(out);
  if (!a || !b) Py_RETURN_NOTIMPLEMENTED;
  const auto kernels_take = [](PyArrayObject* array) {
    return PyArray_TYPE(array) == NPY_FLOAT || float_type_in(array);
  };
  const bool is_for_kernels = kernels_take(a) && kernels_take(b);
  const bool is_short = std::max(PyArray_SIZE(a), PyArray_SIZE(b)) <= 1024;
  bool is_simple = is_for_kernels || is_short;
  if (dtype != Py_None) {
    if (!PyType_CheckExact(dtype)) Py_RETURN_NOTIMPLEMENTED;
    const NarrowType* ours = narrow_type_of_scalar_type(reinterpret_cast<PyTypeObject*>(dtype));
    is_simple = ours ? as_float(ours) != nullptr
                     : is_short || (is_for_kernels && dtype == object(&PyFloatArrType_Type));
  } else if (out != Py_None) {
    is_simple &= target && PyArray_TYPE(target) == PyArray_TYPE(a) &&
                 PyArray_TYPE(target) == PyArray_TYPE(b);
  }
  return is_simple ? leave_to_numpy() : Py_NewRef(Py_NotImplemented);
}

PyObject* try_correlate(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  return with_factors(count == 3 && !names, arguments,
                      [&](const Factors& given) { return correlate(given, arguments[2]); });
}

PyObject* try_row_dots(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  return with_factors(count == 2 && !names, arguments, row_dots);
}

}  // namespace narrowfloat::numpy
