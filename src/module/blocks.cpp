#include <pybind11/native_enum.h>

#include "module/bindings.hpp"
#include "numpy/arrays.hpp"
#include "runtime/blocks/calibration.hpp"
#include "runtime/matmul/matmul.hpp"
#include "runtime/processor/dispatch.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat {
namespace {

using numpy::ArrayView, numpy::contiguous_view_of, numpy::run_kernel, numpy::view_of;

BlockDecoder make_decoder(py::handle element, py::handle scale, std::size_t length,
                          float tensor_scale, bool has_zero_points, bool offset_binary) {
  BlockScheme scheme{numpy::element_of_dtype(element.ptr()),
                     numpy::element_of_dtype(scale.ptr()),
                     length,
                     tensor_scale,
                     has_zero_points,
                     offset_binary};
  scheme.layout = runtime::kernels<BlockKernels>().find_layout({}, scheme);
  return BlockDecoder(scheme);
}

BlockDecoder make_interleaved_decoder(std::string_view name, py::handle codebook,
                                      float tensor_scale) {
  BlockScheme scheme{Element::int8, Element::float32, 0, tensor_scale};
  scheme.layout = runtime::kernels<BlockKernels>().find_layout(name, scheme);
  if (name.empty() || !scheme.layout) throw py::value_error("there is no such block layout");
  scheme.length = scheme.layout->weights;
  if (!codebook.is_none()) {
    const ArrayView entries = contiguous_view_of(codebook.ptr(), scheme.layout->codebook_bytes);
    scheme.codebook = reinterpret_cast<const std::int8_t*>(entries.data);
  }
  return BlockDecoder(scheme);
}

std::uint8_t* bytes_of(py::handle array, std::size_t count) {
  return reinterpret_cast<std::uint8_t*>(contiguous_view_of(array.ptr(), count).data);
}

// Python gives a block-scaled array as its decoder, a block's extent along each axis, and its
// packed elements, scales and zero points.
struct Blocks {
  Blocks(const py::tuple& parts, std::span<const Py_ssize_t> shape)
      : decoder(parts[0].cast<const BlockDecoder&>()) {
    const BlockScheme& scheme = decoder.scheme;
    const py::tuple extents = parts[1];
    for (std::size_t k = 0; k + 1 < shape.size(); ++k)
      grid.leading.push_back({static_cast<std::size_t>(shape[k]), extents[k].cast<std::size_t>()});
    if (grid.leading.empty()) grid.leading.push_back({1, 1});
    grid.last = {static_cast<std::size_t>(shape.back()), scheme.length};
    std::size_t blocks = grid.last.blocks();
    for (const runtime::BlockAxis& axis : grid.leading) blocks *= axis.blocks();
    first = {bytes_of(parts[2], grid.rows() * scheme.row_bytes(grid.last.size)),
             scheme.scale_bytes() ? bytes_of(parts[3], blocks * scheme.scale_bytes()) : nullptr,
             scheme.has_zero_points ? bytes_of(parts[4], blocks) : nullptr};
  }

  const BlockDecoder& decoder;
  runtime::BlockGrid grid;
  ScaledRow first;
};

template <class T>
T* items_of(py::handle array, std::size_t count) {
  return reinterpret_cast<T*>(bytes_of(array, count * sizeof(T)));
}

void quantize(py::handle values, const py::tuple& parts, double double_scale_above,
              Rounding rounding, std::uint64_t seed, Scales scales, py::handle importance) {
  const ArrayView from = contiguous_view_of(values.ptr());
  Blocks to(parts, from.shape);
  Quantization how{to.decoder.scheme, double_scale_above, rounding, seed, scales};
  if (!importance.is_none()) {
    const std::size_t padded = to.grid.last.blocks() * how.scheme.length;
    how.importance = {items_of<float>(importance, padded), padded};
  }
  run_kernel("quantize", [&] {
    return runtime::quantize(how, from.element, from.data, std::move(to.grid), to.first);
  });
}

// `values` and `importance` are flat, and end with 16 spare floats.
void try_scales(const BlockDecoder& decoder, std::size_t rows, std::size_t columns,
                py::handle values, py::handle importance, py::handle scales, py::handle zero_points,
                py::handle errors) {
  const std::size_t blocks = rows * divide_up(columns, decoder.scheme.length);
  const ScaleTrial trial{decoder.scheme,
                         items_of<float>(values, rows * columns + 16),
                         items_of<float>(importance, columns + 16),
                         items_of<float>(scales, blocks),
                         items_of<float>(zero_points, blocks),
                         items_of<float>(errors, blocks),
                         columns};
  run_kernel("quantize", [&] { return runtime::try_scales(trial, rows), Flags{0}; });
}

void feed_errors(py::handle values, const py::tuple& parts, py::handle order, py::handle shares) {
  const ArrayView view = contiguous_view_of(values.ptr());
  const Blocks to(parts, view.shape);
  const std::size_t n = to.grid.last.size;
  const Feedback job{to.decoder, items_of<std::int64_t>(order, n), items_of<float>(shares, n * n),
                     n, runtime::checkpoint};
  float* const weights = items_of<float>(values, view.size);
  run_kernel("quantize",
             [&] { return runtime::feed_errors(job, to.grid, to.first, weights), Flags{0}; });
}

void dequantize(const py::tuple& parts, py::handle values) {
  const ArrayView to = contiguous_view_of(values.ptr());
  Blocks from(parts, to.shape);
  run_kernel("dequantize", [&] {
    return runtime::dequantize(from.decoder, std::move(from.grid), from.first, to.element, to.data);
  });
}

// An array of lines, or a block-scaled matrix and whether its rows are the lines.
Factor factor_of(py::handle operand, Py_ssize_t lines, Py_ssize_t depth) {
  if (!py::isinstance<py::tuple>(operand)) {
    const ArrayView x = view_of(operand.ptr());
    return {x.data, x.strides[0], x.strides[1], x.element};
  }
  const auto [parts, along_depth] = operand.cast<std::pair<py::tuple, bool>>();
  const Py_ssize_t shape[] = {along_depth ? lines : depth, along_depth ? depth : lines};
  const Blocks matrix(parts, shape);
  // Not 0, even for empty rows: that marks the other dimension.
  const auto stride = std::max<std::ptrdiff_t>(
      static_cast<std::ptrdiff_t>(matrix.decoder.scheme.row_bytes(matrix.grid.last.size)), 1);
  return {reinterpret_cast<char*>(matrix.first.packed),
          along_depth ? stride : 0,
          along_depth ? 0 : stride,
          Element::float32,
          &matrix.decoder,
          matrix.first.scales,
          matrix.first.zero_points,
          matrix.grid.last.blocks(),
          matrix.grid.leading[0].extent};
}

// out[i, j] is line i of `left` times line j of `right`.
void multiply_blocks(py::handle left, py::handle right, Py_ssize_t depth, py::handle out) {
  const ArrayView y = view_of(out.ptr());
  const Matmul product{factor_of(left, y.shape[0], depth),
                       factor_of(right, y.shape[1], depth),
                       y.data,
                       y.strides[0],
                       y.strides[1],
                       y.element,
                       static_cast<std::size_t>(y.shape[0]),
                       static_cast<std::size_t>(y.shape[1]),
                       static_cast<std::size_t>(depth)};
  run_kernel("matmul", [&] { return runtime::matmul(product); });
}

template <bool packs>
void repack(py::handle codes, py::handle packed, int bits) {
  const ArrayView loose = contiguous_view_of(codes.ptr());
  auto* const each = reinterpret_cast<std::uint8_t*>(loose.data);
  std::uint8_t* const dense = bytes_of(packed, packed_bytes(loose.size, bits));
  const py::gil_scoped_release released;
  const BlockKernels& run = runtime::kernels<BlockKernels>();
  packs ? run.pack(each, dense, loose.size, bits) : run.unpack(dense, each, loose.size, bits);
}

}  // namespace

void bind_blocks(py::module_& module) {
  py::class_<BlockDecoder>(module, "BlockDecoder", py::is_final())
      .def(py::init(&make_decoder), py::kw_only(), "element"_a, "scale"_a, "length"_a,
           "tensor_scale"_a, "has_zero_points"_a, "offset_binary"_a)
      .def(py::init(&make_interleaved_decoder), py::keep_alive<1, 3>())
      .def("describe", [](const BlockDecoder& self) {
        const BlockLayout& layout = *self.scheme.layout;
        return std::tuple(layout.weights, layout.bytes, layout.choices.group != 0,
                          layout.codebook_bytes != 0, layout.choices.scale_at);
      });
  py::native_enum<Scales>(module, "Scales", "enum.Enum")
      .value("computed", Scales::computed)
      .value("searched", Scales::searched)
      .value("given", Scales::given)
      .value("kept", Scales::kept)
      .finalize();
  module.def("try_scales", try_scales);
  module.def("feed_errors", feed_errors);
  module.def("pack", repack<true>);
  module.def("unpack", repack<false>);
  module.def("quantize", quantize);
  module.def("dequantize", dequantize);
  module.def("multiply_blocks", multiply_blocks);
  module.def("largest_finite", [](py::handle values) {
    const ArrayView view = contiguous_view_of(values.ptr());
    double largest;
    run_kernel("quantize", [&] {
      return largest = runtime::largest_finite(view.element, view.data, view.size), Flags{0};
    });
    return largest;
  });
}

}  // namespace narrowfloat
