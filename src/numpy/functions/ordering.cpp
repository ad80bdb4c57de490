// Searches and sorts of plain arrays, where NumPy would call us once for each row or comparison.
#include "numpy/functions/replacements.hpp"
#include "runtime/select/partition.hpp"
#include "runtime/select/search.hpp"

namespace narrowfloat::numpy {
namespace {

// The kernels put each row in a vector lane of its own. With fewer rows, most lanes would be empty.
constexpr std::size_t fewest_rows = 12;

runtime::Samples rows_along(int axis, PyArrayObject* array, const Codec& codec) {
  runtime::Samples samples{codec, PyArray_BYTES(array), {}, {}};
  for (int k = 0; k < PyArray_NDIM(array); ++k) {
    (k == axis ? samples.within : samples.across)
        .add({static_cast<std::size_t>(PyArray_DIM(array, k)), PyArray_STRIDE(array, k), 0});
  }
  samples.across.merge();
  return samples;
}

bool are_sorted_together(const runtime::Samples& rows) {
  return rows.across.size() >= fewest_rows && rows.within.size() >= 2 &&
         rows.within.size() <= runtime::longest_row_to_sort;
}

PyObject* place_of_extreme(bool least, PyObject* const* arguments, Py_ssize_t given,
                           PyObject* keywords) {
  PyObject* values[] = {nullptr, Py_None, Py_None, Py_False};
  const auto& [self, along, out, keepdims] = values;
  if (given > 3 ||
      !read_arguments({"", "axis", "out", "keepdims"}, arguments, given, keywords, values) ||
      along == Py_None || out != Py_None || !PyBool_Check(keepdims))
    Py_RETURN_NOTIMPLEMENTED;
  PyArrayObject* const array = as_plain_array(self);
  const FloatType* const type = float_type_in(array);
  const std::optional<int> axis = type ? read_axis(along, PyArray_NDIM(array)) : std::nullopt;
  if (!axis || !PyArray_ISALIGNED(array)) Py_RETURN_NOTIMPLEMENTED;
  const runtime::Samples rows = rows_along(*axis, array, type->codec);
  // NumPy copies rows that are not contiguous before it searches them, so we win on longer ones.
  const bool is_dense = PyArray_IS_C_CONTIGUOUS(array) && *axis == PyArray_NDIM(array) - 1;
  const bool lie_side_by_side = rows.across.innermost().stride == PyArray_ITEMSIZE(array) &&
                                rows.across.innermost().n >= fewest_rows;
  const std::size_t length = rows.within.size(), longest = is_dense ? 32
                                                           : lie_side_by_side
                                                               ? runtime::longest_sample_to_search
                                                               : runtime::longest_short_sample;
  if (length == 0 || length > longest || rows.across.size() < fewest_rows) Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    npy_intp shape[NPY_MAXDIMS];
    int ndim = 0;
    for (int k = 0; k < PyArray_NDIM(array); ++k) {
      if (k != *axis || keepdims == Py_True) shape[ndim++] = k == *axis ? 1 : PyArray_DIM(array, k);
    }
    Owned places = own(PyArray_SimpleNew(ndim, shape, NPY_INTP));
    const ReleaseGil released(element_count(array));
    runtime::find_extremes(rows, least, reinterpret_cast<std::ptrdiff_t*>(bytes_of(places)));
    return places.release();
  });
}

struct Partition {
  PyArrayObject* array;
  runtime::Samples rows;
  std::size_t rank;
};

// Nothing unless the call asks for one place along the last axis of a plain array of floats.
std::optional<Partition> read_partition(PyObject* const* arguments, Py_ssize_t given,
                                        PyObject* keywords) {
  PyObject* values[] = {nullptr, nullptr, nullptr, nullptr, Py_None};
  const auto& [self, kth, along, kind, order] = values;
  if (!read_arguments({"", "kth", "axis", "kind", "order"}, arguments, given, keywords, values) ||
      !kth || (kind && !is_text(kind, "introselect")) || order != Py_None)
    return std::nullopt;
  PyArrayObject* const array = as_plain_array(self);
  const FloatType* const type = float_type_in(array);
  if (!type || PyArray_NDIM(array) == 0 || PyArray_SIZE(array) == 0 || !PyArray_ISALIGNED(array))
    return std::nullopt;
  const int last = PyArray_NDIM(array) - 1;
  const npy_intp length = PyArray_DIM(array, last);
  const std::optional<npy_intp> rank = read_index(kth, length);
  constexpr npy_intp shortest = 16;  // a shorter row is sorted sooner
  if (!rank || length < shortest || (along && read_axis(along, last + 1) != last))
    return std::nullopt;
  return Partition{array, rows_along(last, array, type->codec), static_cast<std::size_t>(*rank)};
}

}  // namespace

PyObject* try_argmax(PyObject*, PyObject* const* arguments, Py_ssize_t given, PyObject* names) {
  return place_of_extreme(false, arguments, given, names);
}

PyObject* try_argmin(PyObject*, PyObject* const* arguments, Py_ssize_t given, PyObject* names) {
  return place_of_extreme(true, arguments, given, names);
}

PyObject* try_sort(PyObject*, PyObject* const* arguments, Py_ssize_t given, PyObject* keywords) {
  PyObject* values[] = {nullptr, nullptr, Py_None, Py_None, Py_None, Py_None};
  const auto& [self, along, kind, order, stable, descending] = values;
  if (given > 4 ||
      !read_arguments({"", "axis", "kind", "order", "stable", "descending"}, arguments, given,
                      keywords, values) ||
      kind != Py_None || order != Py_None || (stable != Py_None && !PyBool_Check(stable)) ||
      descending != Py_None)
    Py_RETURN_NOTIMPLEMENTED;
  PyArrayObject* const array = as_plain_array(self);
  const FloatType* const type = float_type_in(array);
  if (!type || type->codec.bytes != 2 || PyArray_NDIM(array) < 2 || !PyArray_ISCARRAY(array))
    Py_RETURN_NOTIMPLEMENTED;
  const int last = PyArray_NDIM(array) - 1;
  const runtime::Samples rows = rows_along(last, array, type->codec);
  if ((along && read_axis(along, last + 1) != last) || !are_sorted_together(rows))
    Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    {
      const ReleaseGil released(element_count(array));
      runtime::sort_short_rows(rows, stable == Py_True);
    }
    return Py_NewRef(Py_None);
  });
}

PyObject* try_argpartition(PyObject*, PyObject* const* arguments, Py_ssize_t given,
                           PyObject* keywords) {
  const std::optional<Partition> call = read_partition(arguments, given, keywords);
  if (!call) Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    PyArrayObject* const array = call->array;
    Owned places = own(PyArray_SimpleNew(PyArray_NDIM(array), PyArray_DIMS(array), NPY_INTP));
    const ReleaseGil released(element_count(array));
    runtime::argpartition(call->rows, call->rank,
                          reinterpret_cast<std::ptrdiff_t*>(bytes_of(places)));
    return places.release();
  });
}

PyObject* try_partition(PyObject*, PyObject* const* arguments, Py_ssize_t given,
                        PyObject* keywords) {
  const std::optional<Partition> call = read_partition(arguments, given, keywords);
  // One-byte codes and longer rows are sorted sooner by counting, and many short rows in lanes.
  constexpr std::size_t longest = 50'000;
  if (!call || call->rows.codec.bytes != 2 || call->rows.within.size() > longest ||
      are_sorted_together(call->rows) || !PyArray_ISCARRAY(call->array))
    Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    {
      const ReleaseGil released(element_count(call->array));
      runtime::partition_rows(call->rows, call->rank);
    }
    return Py_NewRef(Py_None);
  });
}

PyObject* try_searchsorted(PyObject*, PyObject* const* arguments, Py_ssize_t given,
                           PyObject* keywords) {
  PyObject* values[] = {nullptr, nullptr, nullptr, Py_None};
  const auto& [self, v, side, sorter] = values;
  if (!read_arguments({"", "v", "side", "sorter"}, arguments, given, keywords, values) ||
      sorter != Py_None || (side && !is_text(side, "left") && !is_text(side, "right")))
    Py_RETURN_NOTIMPLEMENTED;
  PyArrayObject *const sorted = as_plain_array(self), *const wanted = as_plain_array(v);
  const FloatType* const type = float_type_in(sorted);
  if (!type || float_type_in(wanted) != type || PyArray_NDIM(sorted) != 1 ||
      PyArray_SIZE(sorted) == 0 || PyArray_NDIM(wanted) == 0 || !PyArray_ISCARRAY_RO(sorted) ||
      !PyArray_ISCARRAY_RO(wanted))
    Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    Owned places = own(PyArray_SimpleNew(PyArray_NDIM(wanted), PyArray_DIMS(wanted), NPY_INTP));
    const runtime::Search search{type->codec, type->sort_keys(), PyArray_DATA(sorted),
                                 element_count(sorted), side && is_text(side, "right")};
    const ReleaseGil released(element_count(wanted) * std::bit_width(element_count(sorted)));
    runtime::find_places(search, PyArray_DATA(wanted), element_count(wanted),
                         reinterpret_cast<std::ptrdiff_t*>(bytes_of(places)));
    return places.release();
  });
}

}  // namespace narrowfloat::numpy
