#include "module/bindings.hpp"
#include "numpy/arrays.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/matmul.hpp"
#include "runtime/quantize.hpp"

namespace narrowfloat {
namespace {

using numpy::ArrayView, numpy::contiguous_view_of, numpy::run_kernel, numpy::view_of;

BlockScheme make_scheme(py::handle element, py::handle scale, std::size_t length,
                        float tensor_scale) {
  return {numpy::element_of_dtype(element.ptr()), numpy::element_of_dtype(scale.ptr()).codec,
          length, tensor_scale};
}

std::uint8_t* bytes_of(py::handle array, std::size_t count) {
  return reinterpret_cast<std::uint8_t*>(contiguous_view_of(array.ptr(), count).data);
}

std::size_t blocks_in(const BlockScheme& scheme, std::size_t length) {
  return (length + scheme.length - 1) / scheme.length;
}

runtime::BlockRows rows_of(const BlockScheme& scheme, py::handle packed, py::handle scales,
                           std::size_t rows, std::size_t length) {
  return {bytes_of(packed, rows * packed_bytes(length, scheme.bits())),
          bytes_of(scales, rows * blocks_in(scheme, length)), rows, length};
}

// Blocks run along the last axis of `values`.
runtime::BlockRows rows_of(const BlockScheme& scheme, py::handle packed, py::handle scales,
                           const ArrayView& values) {
  const auto length = static_cast<std::size_t>(values.shape.back());
  return rows_of(scheme, packed, scales, length == 0 ? 0 : values.size / length, length);
}

// The seed comes apart from `how`, which can then serve many calls.
void quantize(Quantization how, py::handle values, py::handle packed, py::handle scales,
              std::uint64_t seed) {
  how.seed = seed;
  const ArrayView from = contiguous_view_of(values.ptr());
  const runtime::BlockRows to = rows_of(how.scheme, packed, scales, from);
  run_kernel("quantize", [&] { return runtime::quantize(how, from.element, from.data, to); });
}

void dequantize(const BlockScheme& scheme, py::handle packed, py::handle scales,
                py::handle values) {
  const ArrayView to = contiguous_view_of(values.ptr());
  const runtime::BlockRows from = rows_of(scheme, packed, scales, to);
  run_kernel("dequantize", [&] { return runtime::dequantize(scheme, from, to.element, to.data); });
}

// out[i, j] is row i of `dense` times line j of the weights, whose blocks run along each line if
// `along_depth`, and else across the lines.
void multiply_blocks(const BlockScheme& scheme, py::handle packed, py::handle scales,
                     bool along_depth, py::handle dense, py::handle out) {
  const ArrayView x = view_of(dense.ptr()), y = view_of(out.ptr());
  const auto rows = static_cast<std::size_t>(x.shape[0]),
             depth = static_cast<std::size_t>(x.shape[1]);
  const auto lines = static_cast<std::size_t>(y.shape[1]);
  const runtime::BlockRows weights =
      rows_of(scheme, packed, scales, along_depth ? lines : depth, along_depth ? depth : lines);
  const auto stride = static_cast<std::ptrdiff_t>(packed_bytes(weights.length, scheme.bits()));
  run_kernel("matmul", [&] {
    const BlockDecoder decoder(scheme);
    const Factor right{reinterpret_cast<char*>(weights.packed),
                       along_depth ? stride : 0,
                       along_depth ? 0 : stride,
                       Element::float32,
                       &decoder,
                       weights.scales,
                       static_cast<std::ptrdiff_t>(blocks_in(scheme, weights.length))};
    return runtime::matmul({{x.data, x.strides[0], x.strides[1], x.element},
                            right,
                            y.data,
                            y.strides[0],
                            y.strides[1],
                            y.element,
                            rows,
                            lines,
                            depth});
  });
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
  py::class_<BlockScheme>(module, "BlockScheme", py::is_final())
      .def(py::init(&make_scheme), py::kw_only(), "element"_a, "scale"_a, "length"_a,
           "tensor_scale"_a);
  py::class_<Quantization>(module, "Quantization", py::is_final())
      .def(py::init([](const BlockScheme& scheme, double double_scale_above, Rounding rounding) {
             return Quantization{scheme, double_scale_above, rounding, /*seed=*/0};
           }),
           py::kw_only(), "scheme"_a, "double_scale_above"_a, "rounding"_a);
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
