#include "numpy/shortcuts.hpp"

#include "module/bindings.hpp"

namespace narrowfloat {

void bind_shortcuts(py::module_& module) {
  module.attr("plain_dot") = py::reinterpret_steal<py::object>(numpy::make_plain_dot());
  module.def("make_tile_filter", [](py::handle replacement, bool implies_order) {
    return py::reinterpret_steal<py::object>(
        numpy::make_tile_filter(replacement.ptr(), implies_order));
  });
  module.def("copy_by_tiles", [](py::handle source, py::handle target) {
    return numpy::copy_by_tiles(source.ptr(), target.ptr());
  });
}

}  // namespace narrowfloat
