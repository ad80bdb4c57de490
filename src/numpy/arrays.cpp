#include "numpy/arrays.hpp"

#include "numpy/signals.hpp"
#include "numpy/types/float/type.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::numpy {

Element element_of_dtype(PyObject* dtype) {
  const auto* descr = reinterpret_cast<PyArray_Descr*>(dtype);
  const auto element = PyArray_DescrCheck(dtype) ? element_of(descr->type_num) : std::nullopt;
  if (!element || element->is_complex())
    fail(PyExc_TypeError, "expected real numbers; got dtype %S", dtype);
  return *element;
}

ArrayView view_of(PyObject* value) {
  auto* array = reinterpret_cast<PyArrayObject*>(value);
  if (!PyArray_Check(value) || !PyArray_ISBEHAVED_RO(array)) {
    fail(PyExc_TypeError, "expected an aligned array in native byte order");
  }
  const auto dimensions = static_cast<std::size_t>(PyArray_NDIM(array));
  return {PyArray_BYTES(array),
          element_of_dtype(object(PyArray_DESCR(array))),
          {PyArray_DIMS(array), dimensions},
          {PyArray_STRIDES(array), dimensions},
          static_cast<std::size_t>(PyArray_SIZE(array))};
}

ArrayView contiguous_view_of(PyObject* array, std::size_t bytes) {
  const ArrayView view = view_of(array);
  if (!PyArray_IS_C_CONTIGUOUS(reinterpret_cast<PyArrayObject*>(array)))
    fail(PyExc_ValueError, "expected a contiguous array");
  if (bytes != SIZE_MAX && bytes != view.size * view.element.size()) {
    fail(PyExc_ValueError, "expected an array of %zu bytes; got %zu", bytes,
         view.size * view.element.size());
  }
  return view;
}

const runtime::NarrowFormat& format_of(PyObject* array) {
  const FloatType* type =
      PyArray_Check(array)
          ? float_type_of(NPY_DTYPE(PyArray_DESCR(reinterpret_cast<PyArrayObject*>(array))))
          : nullptr;
  if (type == nullptr) fail(PyExc_TypeError, "expected an array of a narrow float format");
  return *type;
}

void run_kernel(const char* name, runtime::FunctionRef<Flags()> kernel) {
  Flags flags;
  {
    const ReleaseGil released;
    const runtime::FpScope modes;
    const runtime::Interruptible interruptible(check_signals);
    flags = kernel();
  }
  report(name, flags);
}

}  // namespace narrowfloat::numpy
