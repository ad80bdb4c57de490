#include "numpy/functions/integers.hpp"

#include <functional>
#include <optional>
#include <string_view>

#include "kernels/integer/interface.hpp"
#include "numpy/compat/internals.hpp"
#include "numpy/functions/arguments.hpp"
#include "numpy/types/integer/type.hpp"
#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::numpy {
namespace {

struct Call {
  std::string_view ufunc;
  PyArrayObject* array;
  const IntegerType& type;

  const std::uint8_t* codes() const { return static_cast<std::uint8_t*>(PyArray_DATA(array)); }
  std::size_t size() const { return element_count(array); }
  int type_of_totals() const { return type.format.is_signed ? NPY_INT64 : NPY_UINT64; }

  template <class Kernel>
  auto run(Kernel kernel) const {
    const ReleaseGil released(size());
    return kernel(type.element, codes(), size());
  }
};

// Null unless it is a plain array of narrow integers, with axes and elements, and no gaps.
const IntegerType* type_if_contiguous(PyObject* value) {
  PyArrayObject* const array = as_plain_array(value);
  const IntegerType* const type =
      array ? integer_type_of(NPY_DTYPE(PyArray_DESCR(array))) : nullptr;
  return type && PyArray_ISONESEGMENT(array) && PyArray_NDIM(array) > 0 && PyArray_SIZE(array) > 0
             ? type
             : nullptr;
}

// NumPy's functions and methods pass (ufunc, array, axis, dtype, out, keepdims, initial, where) by
// position. The call is ours if it takes in every element, and those after `axis` ask for nothing.
std::optional<Call> read_call(PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  if (names || count < 2 || count > 8) return std::nullopt;
  const IntegerType* const type = type_if_contiguous(arguments[1]);
  if (!type || !PyObject_TypeCheck(arguments[0], &PyUFunc_Type)) return std::nullopt;
  PyArrayObject* const array = as_plain_array(arguments[1]);
  const bool takes_all = (count > 2 && arguments[2] == Py_None) ||
                         (PyArray_NDIM(array) == 1 && (count == 2 || read_axis(arguments[2], 1)));
  if (!takes_all) return std::nullopt;
  PyObject* const defaults[] = {Py_None, Py_None, Py_False, no_value(), Py_True};
  for (Py_ssize_t i = 3; i < count; ++i) {
    if (arguments[i] != defaults[i - 3]) return std::nullopt;
  }
  return Call{reinterpret_cast<PyUFuncObject*>(arguments[0])->name, array, *type};
}

PyObject* scalar_of(int type_number, auto value) {
  const Owned descr = own(PyArray_DescrFromType(type_number));
  return PyArray_Scalar(&value, reinterpret_cast<PyArray_Descr*>(descr.get()), nullptr);
}

PyObject* reduce(const Call& call) {
  const IntegerKernels& kernels = runtime::kernels<IntegerKernels>();
  if (call.ufunc == "add") return scalar_of(call.type_of_totals(), call.run(kernels.sum));
  if (call.ufunc == "maximum") return scalar_of(NPY_INT8, call.run(kernels.extremes).most);
  if (call.ufunc == "minimum") return scalar_of(NPY_INT8, call.run(kernels.extremes).least);
  Py_RETURN_NOTIMPLEMENTED;
}

// Unsigned totals wrap around to the same bits as signed ones.
PyObject* accumulate(const Call& call, std::uint64_t identity, auto combine) {
  Owned result = own(PyArray_SimpleNew(1, PyArray_DIMS(call.array), call.type_of_totals()));
  auto* const totals = reinterpret_cast<std::uint64_t*>(bytes_of(result));
  call.run([=](Element element, const std::uint8_t* codes, std::size_t n) {
    const IntegerFormat format = element.integer_format();
    std::uint64_t total = identity;
    for (std::size_t i = 0; i < n; ++i)
      totals[i] = total = combine(total, static_cast<std::uint64_t>(format.decode(codes[i])));
  });
  return result.release();
}

}  // namespace

PyObject* reduce_integers(PyObject*, PyObject* const* arguments, Py_ssize_t count,
                          PyObject* names) {
  return guarded([&] {
    const std::optional<Call> call = read_call(arguments, count, names);
    return call ? reduce(*call) : Py_NewRef(Py_NotImplemented);
  });
}

PyObject* accumulate_integers(PyObject*, PyObject* const* arguments, Py_ssize_t count,
                              PyObject* names) {
  return guarded([&] {
    const std::optional<Call> call = read_call(arguments, count, names);
    if (call && count <= 5 && PyArray_NDIM(call->array) == 1) {
      if (call->ufunc == "add") return accumulate(*call, 0, std::plus{});
      if (call->ufunc == "multiply") return accumulate(*call, 1, std::multiplies{});
    }
    return Py_NewRef(Py_NotImplemented);
  });
}

PyObject* copy_integers(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  if (count != 1 || names || !type_if_contiguous(arguments[0])) Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    PyArrayObject* const array = as_plain_array(arguments[0]);
    Owned copy = own(PyArray_NewLikeArray(array, NPY_ANYORDER, nullptr, 0));
    {
      const ReleaseGil released(element_count(array));
      std::memcpy(bytes_of(copy), PyArray_DATA(array), element_count(array));
    }
    return copy.release();
  });
}

}  // namespace narrowfloat::numpy
