#include "numpy/shortcuts.hpp"

#include <algorithm>

#include "numpy/arrays.hpp"
#include "numpy/types/float/type.hpp"
#include "runtime/matmul.hpp"
#include "runtime/transpose.hpp"

namespace narrowfloat::numpy {
namespace {

PyArrayObject* as_array(PyObject* value) { return reinterpret_cast<PyArrayObject*>(value); }

PyMethodDef definition(const char* name,
                       PyObject* (*function)(PyObject*, PyObject* const*, Py_ssize_t, PyObject*)) {
  return {name, reinterpret_cast<PyCFunction>(slot(function)), METH_FASTCALL | METH_KEYWORDS,
          nullptr};
}

bool is_plain_factor(PyObject* value) {
  if (!PyArray_CheckExact(value)) return false;
  const int dimensions = PyArray_NDIM(as_array(value));
  return (dimensions == 1 || dimensions == 2) && PyArray_ISBEHAVED_RO(as_array(value));
}

PyObject* multiply(PyArrayObject* a, PyArrayObject* b, const FloatType& type) {
  const int has_rows = PyArray_NDIM(a) - 1, has_columns = PyArray_NDIM(b) - 1;
  const npy_intp rows = has_rows ? PyArray_DIM(a, 0) : 1, depth = PyArray_DIM(a, has_rows),
                 columns = has_columns ? PyArray_DIM(b, 1) : 1;
  const bool widens = type.element.size() == 1;
  const npy_intp shape[] = {rows, columns};
  Owned result = own(PyArray_NewFromDescr(
      &PyArray_Type, widens ? PyArray_DescrFromType(NPY_FLOAT) : new_reference(type.descr()),
      has_rows + has_columns, shape + !has_rows, nullptr, nullptr, 0, nullptr));
  const npy_intp size = PyArray_ITEMSIZE(as_array(result.get()));
  const Matmul product{
      {PyArray_BYTES(a), PyArray_STRIDE(a, 0), PyArray_STRIDE(a, has_rows), type.element},
      {PyArray_BYTES(b), PyArray_STRIDE(b, has_columns), PyArray_STRIDE(b, 0), type.element},
      PyArray_BYTES(as_array(result.get())),
      columns * size,
      size,
      widens ? Element(Element::float32) : type.element,
      static_cast<std::size_t>(rows),
      static_cast<std::size_t>(columns),
      static_cast<std::size_t>(depth)};
  run_kernel("dot", [&] { return runtime::matmul(product); });
  return PyArray_Return(as_array(result.release()));
}

PyObject* plain_dot(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  if (count != 2 || names || !std::all_of(arguments, arguments + 2, is_plain_factor))
    Py_RETURN_NOTIMPLEMENTED;
  PyArrayObject *a = as_array(arguments[0]), *b = as_array(arguments[1]);
  const FloatType* type = float_type_of(NPY_DTYPE(PyArray_DESCR(a)));
  if (type == nullptr || PyArray_TYPE(a) != PyArray_TYPE(b) ||
      PyArray_DIM(a, PyArray_NDIM(a) - 1) != PyArray_DIM(b, 0))
    Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] { return multiply(a, b, *type); });
}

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

PyObject* make_plain_dot() {
  static PyMethodDef method = definition("plain_dot", plain_dot);
  return checked(PyCFunction_New(&method, nullptr));
}

PyObject* make_tile_filter(PyObject* replacement, bool implies_order) {
  static PyMethodDef methods[] = {definition("tile_filter", filter_for_tiles<false>),
                                  definition("tile_filter", filter_for_tiles<true>)};
  return checked(PyCFunction_New(&methods[implies_order], replacement));
}

bool copy_by_tiles(PyObject* source, PyObject* target) {
  PyArrayObject *from = as_array(source), *to = as_array(target);
  if (!PyArray_Check(source) || !PyArray_Check(target) || !PyArray_SAMESHAPE(from, to) ||
      PyArray_ITEMSIZE(from) != PyArray_ITEMSIZE(to) || !PyArray_ISWRITEABLE(to) ||
      PyDataType_REFCHK(PyArray_DESCR(to)))
    return false;
  runtime::CopyAxis axes[NPY_MAXDIMS];
  for (int k = 0; k < PyArray_NDIM(to); ++k)
    axes[k] = {PyArray_DIM(to, k), PyArray_STRIDE(from, k), PyArray_STRIDE(to, k)};
  const ReleaseGil released(PyArray_SIZE(to) > 1 << 14);
  return runtime::copy_by_tiles(PyArray_BYTES(from), PyArray_BYTES(to),
                                std::span(axes, PyArray_NDIM(to)), PyArray_ITEMSIZE(to));
}

}  // namespace narrowfloat::numpy
