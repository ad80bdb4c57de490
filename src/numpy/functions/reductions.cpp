#include "numpy/functions/reductions.hpp"

#include "numpy/compat/internals.hpp"
#include "numpy/compat/redirect.hpp"
#include "numpy/functions/line_folds.hpp"
#include "numpy/loops/reductions.hpp"
#include "numpy/loops/ufuncs.hpp"
#include "numpy/types/python_value.hpp"
#include "numpy/types/result_dtypes.hpp"
#include "numpy/types/scalar.hpp"

namespace narrowfloat::numpy {
namespace {

using runtime::Reduction, runtime::Statistic;

const Operation* foldable_operation(PyObject* ufunc) {
  const Operation* operation = operation_of(ufunc);
  return operation && operation->inputs == "xx" && operation->outputs == "x" ? operation : nullptr;
}

// A mask with a bit for each axis that `axis` names, or nothing if NumPy would refuse it.
std::optional<std::uint64_t> read_axes(PyObject* axis, int ndim) {
  if (axis == Py_None) return ndim == 0 ? 0 : ~std::uint64_t{0} >> (64 - ndim);
  const bool is_tuple = PyTuple_CheckExact(axis);
  std::uint64_t axes = 0;
  for (Py_ssize_t i = 0; i < (is_tuple ? PyTuple_GET_SIZE(axis) : 1); ++i) {
    const std::optional<int> index = read_axis(is_tuple ? PyTuple_GET_ITEM(axis, i) : axis, ndim);
    if (!index) return std::nullopt;
    const std::uint64_t bit = std::uint64_t{1} << *index;
    if (axes & bit) return std::nullopt;
    axes |= bit;
  }
  return axes;
}

// The dtype of the result, borrowed. Null if the kernels cannot serve this `dtype` or `out`.
PyArray_Descr* result_descr(const ReductionCall& call, const FloatType& type,
                            const Operation* operation) {
  PyArray_Descr* descr = nullptr;
  if (call.dtype != Py_None) {
    if (!PyArray_DescrConverter(call.dtype, &descr)) return PyErr_Clear(), nullptr;
    const Owned given(object(descr));
    // With another narrow dtype, NumPy would round the terms to that first.
    const int number = descr->type_num;
    if (number != NPY_FLOAT && number != NPY_DOUBLE && NPY_DTYPE(descr) != type.dtype)
      return nullptr;
    descr = NPY_DTYPE(descr)->singleton;
  }
  if (call.out == Py_None) {
    const bool grows =
        !operation || operation->fold == Fold::sum || operation->fold == Fold::product;
    return descr ? descr : grows ? statistic_dtype(type.dtype)->singleton : type.descr();
  }
  PyArrayObject* const out = as_plain_array(call.out);
  if (out == nullptr || !PyArray_ISWRITEABLE(out)) return nullptr;
  DType* const dtype = NPY_DTYPE(PyArray_DESCR(out));
  const bool is_float =
      dtype == &PyArray_FloatDType || dtype == &PyArray_DoubleDType || float_type_of(dtype);
  return is_float && (!descr || NPY_DTYPE(descr) == dtype) ? dtype->singleton : nullptr;
}

bool may_overlap(PyArrayObject* a, PyArrayObject* b) {
  const auto bounds = [](PyArrayObject* array) {
    const char *first = PyArray_BYTES(array), *end = first + PyArray_ITEMSIZE(array);
    for (int k = 0; k < PyArray_NDIM(array); ++k) {
      const npy_intp reach =
          std::max<npy_intp>(PyArray_DIM(array, k) - 1, 0) * PyArray_STRIDE(array, k);
      (reach < 0 ? first : end) += reach;
    }
    return std::pair(first, end);
  };
  const auto [a_first, a_end] = bounds(a);
  const auto [b_first, b_end] = bounds(b);
  return a_first < b_end && b_first < a_end;
}

struct Shape {
  npy_intp sizes[NPY_MAXDIMS];
  int ndim = 0;
};

// The array for the results, in Fortran order if the input is; null if `out` will not do.
Owned result_array(const ReductionCall& call, PyArrayObject* array, const Shape& shape,
                   PyArray_Descr* descr) {
  if (call.out == Py_None) {
    const bool is_fortran = PyArray_ISFORTRAN(array);
    return own(PyArray_Empty(shape.ndim, shape.sizes, new_reference(descr), is_fortran));
  }
  auto* const out = reinterpret_cast<PyArrayObject*>(call.out);
  const bool fits = PyArray_NDIM(out) == shape.ndim &&
                    std::equal(shape.sizes, shape.sizes + shape.ndim, PyArray_DIMS(out));
  return Owned(fits && !may_overlap(array, out) ? Py_NewRef(call.out) : nullptr);
}

// Fills in the initial value. Returns false if NumPy would refuse the fold.
bool describe_fold(const ReductionCall& call, PyArrayObject* array, std::uint64_t axes,
                   Reduction& reduction) {
  if (call.scans)
    return std::popcount(axes) == 1 && !PyTuple_Check(call.axis ? call.axis : Py_None);
  const bool is_reorderable =
      reinterpret_cast<PyUFuncObject*>(call.ufunc)->identity != PyUFunc_None;
  if (!is_reorderable && std::popcount(axes) > 1) return false;
  if (call.initial == nullptr) {
    reduction.initial = identity_of(call.ufunc);
  } else if (PyFloat_Check(call.initial) || PyLong_Check(call.initial) ||
             PyArray_IsScalar(call.initial, Floating)) {
    reduction.initial = exact_value(call.initial);
  } else {
    return false;
  }
  return reduction.initial || PyArray_SIZE(array) != 0;
}

void report_outcome(const ReductionCall& call, Flags flags) {
  if (flags & runtime::too_few_terms) {
    const char* const message = call.statistic == Statistic::mean
                                    ? "Mean of empty slice"
                                    : "Degrees of freedom <= 0 for slice";
    checked(PyErr_WarnEx(PyExc_RuntimeWarning, message, 2));
  }
  report(call.scans ? "accumulate" : "reduce", flags & ~runtime::too_few_terms);
}

bool has_name(PyObject* ufunc, std::string_view name) {
  return ufunc && reinterpret_cast<PyUFuncObject*>(ufunc)->name == name;
}

// Whether this is the call that np.any or np.all makes.
bool asks_for_truth(const ReductionCall& call) {
  return (has_name(call.ufunc, "logical_or") || has_name(call.ufunc, "logical_and")) &&
         (call.dtype == Py_None || call.dtype == object(&PyBool_Type) ||
          call.dtype == object(PyArray_BoolDType.singleton));
}

// All the elements as one line, if the call folds them all and has no other options.
std::optional<Line> as_line(const ReductionCall& call, PyArrayObject* array,
                            const Element& element) {
  const int ndim = PyArray_NDIM(array);
  const bool takes_all =
      call.axis == Py_None ? !call.scans : ndim == 1 && (!call.axis || read_axis(call.axis, 1));
  // The order of the terms cannot change a total of integers.
  const bool has_one_stride = ndim == 1 || PyArray_IS_C_CONTIGUOUS(array) ||
                              (element.is_integer() && PyArray_IS_F_CONTIGUOUS(array));
  if (!takes_all || !has_one_stride || call.out != Py_None || call.keepdims || call.initial ||
      call.skips_nan || PyArray_SIZE(array) == 0)
    return std::nullopt;
  const npy_intp stride = ndim == 1 ? PyArray_STRIDE(array, 0) : PyArray_ITEMSIZE(array);
  return Line{{PyArray_BYTES(array), stride, element}, element_count(array)};
}

// Chooses the fold for the type's family. Null if there is none for this call.
Owned fold_line(const ReductionCall& call, const Operation* operation, const Line& line,
                const NarrowType& type) {
  if (!operation && asks_for_truth(call))
    return call.scans ? nullptr : fold_truths(line, has_name(call.ufunc, "logical_and"));
  if (call.dtype != Py_None) return nullptr;
  if (operation && type.element.is_integer() && line.terms.stride == 1)
    return (call.scans ? scan_integers : fold_integers)(line, operation->fold);
  const ComplexType* const complex = as_complex(&type);
  if (!complex) return nullptr;
  if (call.statistic == Statistic::mean) return fold_complex(*complex, line, Fold::sum, true);
  if (!operation) return nullptr;
  return call.scans ? scan_complex(*complex, line, operation->fold)
                    : fold_complex(*complex, line, operation->fold, false);
}

// Whether NumPy's own fold rounds nothing, so that the call can skip the replacement in Python.
bool is_exact_in_numpy(const ReductionCall& call) {
  const NarrowType* const type = narrow_type_in(as_plain_array(call.array));
  if (type == nullptr || call.out != Py_None) return false;
  if (asks_for_truth(call)) return true;
  const bool chooses = has_name(call.ufunc, "maximum") || has_name(call.ufunc, "minimum");
  return call.dtype == Py_None && (type->element.is_integer() ||
                                   (as_complex(type) && chooses && !call.scans && !call.initial));
}

// ufunc.accumulate takes the first five of ufunc.reduce's arguments.
PyObject* try_fold(bool scans, PyObject* const* arguments, Py_ssize_t given, PyObject* keywords) {
  PyObject* values[] = {nullptr, nullptr, nullptr, Py_None, Py_None, nullptr, nullptr, nullptr};
  const auto& [ufunc, array, axis, dtype, out, keepdims, initial, where] = values;
  if (given < 2 ||
      !read_arguments({"", "array", "axis", "dtype", "out", "keepdims", "initial", "where"},
                      arguments, given, keywords, values) ||
      (scans && (keepdims || initial || where)) || (where && where != Py_True) ||
      (keepdims && !PyBool_Check(keepdims)) || !PyObject_TypeCheck(ufunc, &PyUFunc_Type))
    Py_RETURN_NOTIMPLEMENTED;
  const ReductionCall call{.ufunc = ufunc,
                           .array = array,
                           .axis = axis,
                           .dtype = dtype,
                           .out = out,
                           .keepdims = keepdims == Py_True,
                           .scans = scans,
                           .initial = initial == no_value() ? nullptr : initial};
  return guarded([&] {
    Owned result(compute(call));
    const bool is_left = result.get() == Py_NotImplemented && is_exact_in_numpy(call);
    return is_left ? leave_to_numpy() : result.release();
  });
}

}  // namespace

PyObject* try_reduce(PyObject*, PyObject* const* arguments, Py_ssize_t given, PyObject* names) {
  return try_fold(false, arguments, given, names);
}

PyObject* try_accumulate(PyObject*, PyObject* const* arguments, Py_ssize_t given, PyObject* names) {
  return try_fold(true, arguments, given, names);
}

bool rounds_its_totals(PyObject* ufunc) {
  const Operation* operation = foldable_operation(ufunc);
  return operation && operation->role == Role::computes;
}

PyObject* compute(const ReductionCall& call) {
  const auto declined = [] { return Py_NewRef(Py_NotImplemented); };
  PyArrayObject* const array = as_plain_array(call.array);
  const NarrowType* const narrow = narrow_type_in(array);
  if (narrow == nullptr) return declined();
  const Operation* const operation = call.ufunc ? foldable_operation(call.ufunc) : nullptr;
  const FloatType* const type = as_float(narrow);
  if (type == nullptr || (call.ufunc && !operation)) {
    const std::optional<Line> line = as_line(call, array, narrow->element);
    Owned result = line ? fold_line(call, operation, *line, *narrow) : nullptr;
    return result ? result.release() : declined();
  }
  const int ndim = PyArray_NDIM(array);
  const std::optional<std::uint64_t> axes = call.axis   ? read_axes(call.axis, ndim)
                                            : ndim == 0 ? 0
                                                        : 1;
  if (!axes) return declined();

  Reduction reduction;
  reduction.statistic = call.statistic;
  reduction.operation = operation;
  reduction.skips_nan = call.skips_nan;
  reduction.lost_degrees = call.lost_degrees;
  if (call.statistic == Statistic::fold && !describe_fold(call, array, *axes, reduction))
    return declined();
  PyArray_Descr* const descr = result_descr(call, *type, reduction.operation);
  if (descr == nullptr) return declined();

  const auto is_reduced = [&](int k) { return (*axes >> k & 1) != 0; };
  const auto has_result_axis = [&](int k) { return !is_reduced(k) || call.keepdims || call.scans; };
  Shape shape;
  for (int k = 0; k < ndim; ++k) {
    if (has_result_axis(k))
      shape.sizes[shape.ndim++] = is_reduced(k) && !call.scans ? 1 : PyArray_DIM(array, k);
  }
  // A lone result becomes a scalar, and needs no array.
  alignas(double) char lone_result[sizeof(double)];
  const bool is_lone = shape.ndim == 0 && call.out == Py_None;
  Owned result = is_lone ? nullptr : result_array(call, array, shape, descr);
  if (!is_lone && !result) return declined();
  auto* const out = reinterpret_cast<PyArrayObject*>(result.get());

  reduction.terms = PyArray_BYTES(array), reduction.term_element = type->codec;
  reduction.out = is_lone ? lone_result : PyArray_BYTES(out);
  const bool keeps_format = reduction.operation && NPY_DTYPE(descr) == type->dtype;
  reduction.out_element =
      keeps_format ? type->result_codec(*reduction.operation) : *element_of(descr);
  for (int k = 0, j = 0; k < ndim; j += has_result_axis(k++)) {
    const npy_intp out_stride = !is_reduced(k) || call.scans ? PyArray_STRIDE(out, j) : 0;
    (is_reduced(k) ? reduction.reduced : reduction.kept)
        .add({static_cast<std::size_t>(PyArray_DIM(array, k)), PyArray_STRIDE(array, k),
              out_stride});
  }
  Flags flags;
  {
    const ReleaseGil released(element_count(array));
    const runtime::FpScope modes;
    flags = call.scans ? runtime::scan(reduction) : runtime::reduce(reduction);
  }
  report_outcome(call, flags);
  if (!is_lone) return result.release();
  const NarrowType* const ours = narrow_type_of(NPY_DTYPE(descr));
  return checked(ours ? make_scalar(*ours, ours->load(lone_result))
                      : PyArray_Scalar(lone_result, descr, nullptr));
}

}  // namespace narrowfloat::numpy
