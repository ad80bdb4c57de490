#include "runtime/matmul/sparse.hpp"

#include "module/bindings.hpp"
#include "numpy/arrays.hpp"

namespace narrowfloat {

void bind_sparse(py::module_& module) {
  module.def("multiply_sparse", [](py::handle positions, py::handle coordinates, py::handle values,
                                   py::handle dense, py::handle out) {
    using numpy::contiguous_view_of;
    const auto p = contiguous_view_of(positions.ptr()), c = contiguous_view_of(coordinates.ptr());
    const auto v = contiguous_view_of(values.ptr()), x = contiguous_view_of(dense.ptr());
    const std::size_t rows = p.size - 1, columns = static_cast<std::size_t>(x.shape[1]);
    const auto y = contiguous_view_of(out.ptr(), rows * columns * x.element.size());
    numpy::run_kernel("matmul", [&] {
      const auto in = [&]<class Real>(Real) {
        runtime::multiply({p.data, p.element, c.data, c.element, v.data, v.element, rows},
                          reinterpret_cast<const Real*>(x.data), reinterpret_cast<Real*>(y.data),
                          columns);
      };
      x.element.kind == Element::float32 ? in(float{}) : in(double{});
      return Flags{0};
    });
  });
}

}  // namespace narrowfloat
