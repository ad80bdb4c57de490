// Copies of whole arrays that transpose them.
#include "numpy/functions/replacements.hpp"
#include "runtime/memory/transpose.hpp"

namespace narrowfloat::numpy {
namespace {

PyArrayObject* as_array(PyObject* value) { return reinterpret_cast<PyArrayObject*>(value); }

constexpr npy_intp least_to_tile = 256;

template <bool implies_order>
PyObject* filter_for_tiles(PyObject* replacement, PyObject* const* arguments, Py_ssize_t count,
                           PyObject* names) {
  bool is_large = false, may_transpose = implies_order;
  for (PyObject* value : std::span(arguments, count + (names ? PyTuple_GET_SIZE(names) : 0))) {
    may_transpose |= is_text(value, "C") || is_text(value, "F");
    if (!PyArray_CheckExact(value) || PyArray_NDIM(as_array(value)) < 2) continue;
    is_large |= PyArray_SIZE(as_array(value)) >= least_to_tile;
    may_transpose |= !PyArray_IS_C_CONTIGUOUS(as_array(value));
  }
  if (!is_large || !may_transpose) Py_RETURN_NOTIMPLEMENTED;
  return PyObject_Vectorcall(replacement, arguments, static_cast<std::size_t>(count), names);
}

// A call of memmove costs more than a short row does. Two moves of a fixed size, which may overlap,
// cover any row of up to twice that size.
template <std::ptrdiff_t size>
void copy_rows(const char* from, char* to, std::ptrdiff_t row_bytes, runtime::Dimensions& outer) {
  const runtime::Dimension rows = outer.take_innermost();
  for (std::size_t plane = 0; plane < outer.size(); ++plane) {
    const char* row = from + outer.locate(plane).out;
    for (std::size_t i = 0; i < rows.n; ++i, row += rows.out_stride, to += row_bytes) {
      std::memcpy(to, row, size);
      std::memcpy(to + row_bytes - size, row + row_bytes - size, size);
    }
  }
}

// Returns false, having done nothing, where NumPy's own copy is as good.
bool copy_to_c_order(PyArrayObject* source, char* to) {
  const npy_intp size = PyArray_ITEMSIZE(source);
  runtime::Dimensions axes;
  npy_intp step = PyArray_NBYTES(source);
  for (int k = 0; k < PyArray_NDIM(source); ++k) {
    axes.add({static_cast<std::size_t>(PyArray_DIM(source, k)), step /= PyArray_DIM(source, k),
              PyArray_STRIDE(source, k)});
  }
  axes.merge();
  const ReleaseGil released(element_count(source));
  if (axes.innermost().out_stride != size)
    return runtime::copy_by_tiles(PyArray_BYTES(source), to, axes, size);
  const npy_intp bytes = static_cast<npy_intp>(axes.take_innermost().n) * size;
  if (bytes > 32) return false;
  const auto copy = bytes >= 16  ? copy_rows<16>
                    : bytes >= 8 ? copy_rows<8>
                    : bytes >= 4 ? copy_rows<4>
                                 : copy_rows<2>;
  return copy(PyArray_BYTES(source), to, bytes, axes), true;
}

PyObject* copy_out_of_order(bool flattens, PyObject* const* arguments, Py_ssize_t count,
                            PyObject* names) {
  PyObject* values[] = {nullptr, nullptr};
  const auto& [self, order] = values;
  if (!read_arguments({"", "order"}, arguments, count, names, values) ||
      (order && !is_text(order, "C")))
    Py_RETURN_NOTIMPLEMENTED;
  PyArrayObject* const source = self && PyArray_CheckExact(self) ? as_array(self) : nullptr;
  // An empty array counts as contiguous.
  if (!narrow_type_in(source) || PyArray_IS_C_CONTIGUOUS(source) || PyArray_NDIM(source) < 2)
    Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    const npy_intp size = PyArray_SIZE(source);
    Owned result = own(flattens ? PyArray_Empty(1, &size, new_reference(PyArray_DESCR(source)), 0)
                                : PyArray_NewLikeArray(source, NPY_CORDER, nullptr, 0));
    if (copy_to_c_order(source, bytes_of(result))) return result.release();
    result.reset();
    return (flattens ? PyArray_Flatten : PyArray_NewCopy)(source, NPY_CORDER);
  });
}

}  // namespace

PyObject* try_copy(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  // np.ascontiguousarray comes here too, and its second argument is no order.
  if (count != 1 || names) Py_RETURN_NOTIMPLEMENTED;
  return copy_out_of_order(false, arguments, count, names);
}

PyObject* try_flatten(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  return copy_out_of_order(true, arguments, count, names);
}

PyObject* make_tile_filter(PyObject* replacement, bool implies_order) {
  static PyMethodDef methods[] = {method_for("tile_filter", filter_for_tiles<false>),
                                  method_for("tile_filter", filter_for_tiles<true>)};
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
  const ReleaseGil released(element_count(to));
  return runtime::copy_by_tiles(PyArray_BYTES(from), PyArray_BYTES(to), axes, PyArray_ITEMSIZE(to));
}

}  // namespace narrowfloat::numpy
