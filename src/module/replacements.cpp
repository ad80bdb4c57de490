// Replacements for NumPy's functions that answer in C: a call of Python would cost more than their
// work, and so would pybind11.
#include "numpy/functions/replacements.hpp"
#include "module/bindings.hpp"
#include "numpy/functions/reductions.hpp"

namespace narrowfloat {

void bind_replacements(py::module_& module) {
#define ENTRY(name) numpy::method_for(#name, numpy::name)
  static PyMethodDef functions[] = {ENTRY(leave_simple_product),
                                    ENTRY(try_accumulate),
                                    ENTRY(try_argmax),
                                    ENTRY(try_argmin),
                                    ENTRY(try_argpartition),
                                    ENTRY(try_astype),
                                    ENTRY(try_copy),
                                    ENTRY(try_correlate),
                                    ENTRY(try_dot),
                                    ENTRY(try_fill),
                                    ENTRY(try_flatten),
                                    ENTRY(try_integer_product),
                                    ENTRY(try_nan_to_num),
                                    ENTRY(try_partition),
                                    ENTRY(try_reduce),
                                    ENTRY(try_row_dots),
                                    ENTRY(try_searchsorted),
                                    ENTRY(try_sort),
                                    ENTRY(try_where),
                                    {}};
#undef ENTRY
  if (PyModule_AddFunctions(module.ptr(), functions) < 0) throw py::error_already_set();
  module.def("make_tile_filter", numpy::make_tile_filter, gives_new_reference);
  module.def("make_rounding_filter", numpy::make_rounding_filter, gives_new_reference);
  module.def("copy_by_tiles", numpy::copy_by_tiles);
}

}  // namespace narrowfloat
