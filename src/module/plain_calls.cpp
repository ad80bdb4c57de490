// Replacements for NumPy's functions that answer in C: a call of Python would cost more than their
// work, and so would pybind11.
#include "module/bindings.hpp"
#include "numpy/whole/choices.hpp"
#include "numpy/whole/integers.hpp"
#include "numpy/whole/ordering.hpp"
#include "numpy/whole/plain_casts.hpp"
#include "numpy/whole/plain_products.hpp"
#include "numpy/whole/reductions.hpp"
#include "numpy/whole/tiled_copies.hpp"

namespace narrowfloat {

void bind_plain_calls(py::module_& module) {
#define ENTRY(name) numpy::method_for(#name, numpy::name)
  static PyMethodDef functions[] = {ENTRY(accumulate_integers),  ENTRY(copy_integers),
                                    ENTRY(leave_simple_product), ENTRY(plain_accumulate),
                                    ENTRY(plain_argmax),         ENTRY(plain_argmin),
                                    ENTRY(plain_astype),         ENTRY(plain_copy),
                                    ENTRY(plain_correlate),      ENTRY(plain_dot),
                                    ENTRY(plain_fill),           ENTRY(plain_flatten),
                                    ENTRY(plain_nan_to_num),     ENTRY(plain_reduce),
                                    ENTRY(plain_row_dots),       ENTRY(plain_searchsorted),
                                    ENTRY(plain_sort),           ENTRY(plain_where),
                                    ENTRY(reduce_integers),      {}};
#undef ENTRY
  if (PyModule_AddFunctions(module.ptr(), functions) < 0) throw py::error_already_set();
  module.def("make_tile_filter", [](py::handle replacement, bool implies_order) {
    return py::reinterpret_steal<py::object>(
        numpy::make_tile_filter(replacement.ptr(), implies_order));
  });
  module.def("make_rounding_filter", [](py::handle replacement) {
    return py::reinterpret_steal<py::object>(numpy::make_rounding_filter(replacement.ptr()));
  });
  module.def("copy_by_tiles", [](py::handle source, py::handle target) {
    return numpy::copy_by_tiles(source.ptr(), target.ptr());
  });
}

}  // namespace narrowfloat
