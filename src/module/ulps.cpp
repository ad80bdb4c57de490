#include "kernels/ulps/interface.hpp"
#include "module/bindings.hpp"
#include "numpy/arrays.hpp"
#include "runtime/memory/strided.hpp"
#include "runtime/processor/dispatch.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat {
namespace {

void ulp_distances(py::handle dtype, py::handle a, py::handle reference, bool saturate,
                   py::handle out) {
  const numpy::ArrayView x = numpy::contiguous_view_of(a.ptr()),
                         y = numpy::contiguous_view_of(reference.ptr());
  if (x.size != y.size) throw py::value_error("the arrays differ in size");
  auto* const distances =
      reinterpret_cast<double*>(numpy::contiguous_view_of(out.ptr(), x.size * sizeof(double)).data);
  const Element format = numpy::element_of_dtype(dtype.ptr());
  constexpr std::size_t piece = 1 << 14;
  numpy::run_kernel("ulp_distance", [&] {
    const std::size_t threads =
        runtime::threads_worth(runtime::cost::table * static_cast<double>(x.size));
    return runtime::parallel_for(divide_up(x.size, piece), threads, [&](std::size_t task) {
      const std::size_t i = task * piece;
      runtime::kernels<UlpKernels>().distances(format,
                                               {x.data + i * x.element.size(), x.element, false},
                                               {y.data + i * y.element.size(), y.element, saturate},
                                               distances + i, std::min(piece, x.size - i));
      return Flags{0};
    });
  });
}

}  // namespace

void bind_ulps(py::module_& module) { module.def("ulp_distances", ulp_distances); }

}  // namespace narrowfloat
