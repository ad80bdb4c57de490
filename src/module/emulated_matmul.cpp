#include "runtime/matmul/emulated_matmul.hpp"

#include <algorithm>

#include "module/bindings.hpp"
#include "numpy/arrays.hpp"

namespace narrowfloat {
namespace {

using numpy::contiguous_view_of;

// The fields of `Factor` in _gpus/factors.py.
using Parts = std::tuple<py::handle, py::handle, py::handle, std::size_t, int, int>;
// The fields of `Adder`.
using AdderFields = std::tuple<int, std::size_t, std::size_t, int, int, int, bool>;

void require(bool condition) {
  if (!condition) throw py::value_error("the parts of an emulated product do not fit each other");
}

runtime::EmulatedFactor factor_of(const Parts& parts, py::handle choices, std::size_t depth) {
  const auto& [elements, scales, promotion_scales, block, least_exponent, least_scale_exponent] =
      parts;
  const auto view = contiguous_view_of(elements.ptr()), chosen = contiguous_view_of(choices.ptr());
  require(view.shape.size() == 3 && view.element.kind == Element::float32 &&
          static_cast<std::size_t>(view.shape[1]) == depth && block != 0 &&
          chosen.element.kind == Element::int64);
  const auto matrices = static_cast<std::size_t>(view.shape[0]);
  const auto lines = static_cast<std::size_t>(view.shape[2]);
  const std::size_t scale_bytes = matrices * divide_up(depth, block) * lines * sizeof(float);
  const auto floats_of = [=](py::handle array) -> const float* {
    if (array.is_none()) return nullptr;
    return reinterpret_cast<const float*>(contiguous_view_of(array.ptr(), scale_bytes).data);
  };
  const std::span indices(reinterpret_cast<const std::int64_t*>(chosen.data), chosen.size);
  require(std::ranges::all_of(indices, [=](std::size_t index) { return index < matrices; }));
  return {{reinterpret_cast<const float*>(view.data), floats_of(scales),
           floats_of(promotion_scales), lines, block, least_exponent, least_scale_exponent},
          indices};
}

}  // namespace

void bind_emulated_matmul(py::module_& module) {
  module.def("emulate_matmul", [](const AdderFields& fields, const Parts& a, py::handle a_choices,
                                  const Parts& b, py::handle b_choices, std::size_t depth,
                                  std::size_t promote_every, py::handle totals) {
    const auto adder = std::apply(
        [](int method, auto... field) {
          return emulated::Adder{emulated::Method{method}, field...};
        },
        fields);
    const auto left = factor_of(a, a_choices, depth);
    const auto right = factor_of(b, b_choices, depth);
    require(adder.group != 0 && adder.group <= emulated::most_steps &&
            adder.products_per_term != 0 && left.choices.size() == right.choices.size());
    const std::size_t size = left.choices.size() * left.first.lines * right.first.lines;
    char* data = contiguous_view_of(totals.ptr(), size * sizeof(float)).data;
    numpy::run_kernel("emulate_matmul", [&] {
      runtime::emulate_matmul(adder, left, right, depth, promote_every,
                              reinterpret_cast<float*>(data));
      return Flags{0};
    });
  });
}

}  // namespace narrowfloat
