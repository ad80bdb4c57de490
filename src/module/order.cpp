#include "module/bindings.hpp"
#include "numpy/arrays.hpp"
#include "runtime/select/quantiles.hpp"
#include "runtime/select/sort.hpp"

namespace narrowfloat {
namespace {

using runtime::Dimensions;

// Fills the start of `values` and `counts`, and returns how many there are.
std::size_t tally(py::handle array, py::handle values, py::handle counts) {
  const auto x = numpy::view_of(array.ptr());
  const Element element =
      x.element.is_narrow_integer() ? x.element : numpy::format_of(array.ptr()).codec;
  const std::size_t room = std::min(x.size, std::size_t{1} << 8 * element.size());
  char* const codes = numpy::contiguous_view_of(values.ptr(), room * element.size()).data;
  auto* const totals = reinterpret_cast<std::size_t*>(
      numpy::contiguous_view_of(counts.ptr(), room * sizeof(std::size_t)).data);
  std::size_t used = 0;
  numpy::run_kernel("unique", [&] {
    const Dimensions axes(x.shape, x.strides, Dimensions::Walk::memory_order);
    for (const auto [code, count] : runtime::tally(element, x.data, axes)) {
      if (element.size() == 1) {
        codes[used] = static_cast<char>(code);
      } else {
        reinterpret_cast<std::uint16_t*>(codes)[used] = static_cast<std::uint16_t>(code);
      }
      totals[used++] = count;
    }
    return Flags{0};
  });
  return used;
}

// The first `kept` axes run across the samples, and the rest within each.
runtime::Samples samples_of(py::handle array, std::size_t kept) {
  const auto x = numpy::view_of(array.ptr());
  if (x.size == 0 || kept > x.shape.size()) throw py::value_error("expected samples");
  return {numpy::format_of(array.ptr()).codec,
          x.data,
          {x.shape.first(kept), x.strides.first(kept), Dimensions::Walk::c_order},
          {x.shape.subspan(kept), x.strides.subspan(kept), Dimensions::Walk::memory_order}};
}

// Returns false for an unknown method or a bad fraction.
bool quantiles(py::handle array, std::size_t kept, const std::vector<double>& fractions,
               std::string_view method, bool skip_nans, py::handle out) {
  const runtime::Quantiles wanted{fractions, runtime::quantile_method(method), skip_nans};
  if (!wanted.method || !std::ranges::all_of(fractions, [](double q) { return q >= 0 && q <= 1; }))
    return false;
  const runtime::Samples samples = samples_of(array, kept);
  const auto y = numpy::contiguous_view_of(out.ptr());
  if (y.size != fractions.size() * samples.across.size())
    throw py::value_error("expected a result for each fraction and sample");
  const runtime::Operand results{y.data, static_cast<std::ptrdiff_t>(y.element.size()), y.element};
  numpy::run_kernel("quantile", [&] { return runtime::find_quantiles(samples, wanted, results); });
  return true;
}

}  // namespace

void bind_order(py::module_& module) {
  module.def("tally", tally);
  module.def("quantiles", quantiles);
}

}  // namespace narrowfloat
