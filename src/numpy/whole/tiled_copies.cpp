#include "numpy/whole/tiled_copies.hpp"

#include "numpy/types/registry.hpp"
#include "runtime/transpose.hpp"

namespace narrowfloat::numpy {
namespace {

PyArrayObject* as_array(PyObject* value) { return reinterpret_cast<PyArrayObject*>(value); }

constexpr npy_intp least_to_tile = 256;

template <bool implies_order>
PyObject* filter_for_tiles(PyObject* replacement, PyObject* const* arguments, Py_ssize_t count,
                           PyObject* names) {
  bool is_large = false, may_transpose = implies_order;
  for (PyObject* value : std::span(arguments, count + (names ? PyTuple_GET_SIZE(names) : 0))) {
    may_transpose |= PyUnicode_Check(value);
    if (!PyArray_CheckExact(value) || PyArray_NDIM(as_array(value)) < 2) continue;
    is_large |= PyArray_SIZE(as_array(value)) >= least_to_tile;
    may_transpose |= !PyArray_IS_C_CONTIGUOUS(as_array(value));
  }
  if (!is_large || !may_transpose) Py_RETURN_NOTIMPLEMENTED;
  return PyObject_Vectorcall(replacement, arguments, static_cast<std::size_t>(count), names);
}

}  // namespace

PyObject* plain_copy(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  if (count != 1 || names || !PyArray_CheckExact(arguments[0])) Py_RETURN_NOTIMPLEMENTED;
  PyArrayObject* const source = as_array(arguments[0]);
  if (PyArray_IS_C_CONTIGUOUS(source) || PyArray_NDIM(source) < 2 ||
      !narrow_type_of(NPY_DTYPE(PyArray_DESCR(source))))
    Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    Owned result = own(PyArray_NewLikeArray(source, NPY_CORDER, nullptr, 0));
    if (!copy_by_tiles(arguments[0], result.get()))
      checked(PyArray_CopyInto(as_array(result.get()), source));
    return result.release();
  });
}

PyObject* make_tile_filter(PyObject* replacement, bool implies_order) {
  const auto definition = [](auto* function) {
    return PyMethodDef{"tile_filter", reinterpret_cast<PyCFunction>(slot(function)),
                       METH_FASTCALL | METH_KEYWORDS, nullptr};
  };
  static PyMethodDef methods[] = {definition(filter_for_tiles<false>),
                                  definition(filter_for_tiles<true>)};
  return checked(PyCFunction_New(&methods[implies_order], replacement));
}

bool copy_by_tiles(PyObject* source, PyObject* target) {
  PyArrayObject *from = as_array(source), *to = as_array(target);
  if (!PyArray_Check(source) || !PyArray_Check(target) || !PyArray_SAMESHAPE(from, to) ||
      PyArray_ITEMSIZE(from) != PyArray_ITEMSIZE(to) || !PyArray_ISWRITEABLE(to) ||
      PyDataType_REFCHK(PyArray_DESCR(to)))
    return false;
  runtime::Dimensions axes;
  for (int k = 0; k < PyArray_NDIM(to); ++k)
    axes.add({static_cast<std::size_t>(PyArray_DIM(to, k)), PyArray_STRIDE(to, k),
              PyArray_STRIDE(from, k)});
  const ReleaseGil released(PyArray_SIZE(to) > 1 << 14);
  return runtime::copy_by_tiles(PyArray_BYTES(from), PyArray_BYTES(to), axes, PyArray_ITEMSIZE(to));
}

}  // namespace narrowfloat::numpy
