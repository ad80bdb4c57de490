// The extension module: a thin list of what the Python package may call.
#include "module/bindings.hpp"
#include "numpy/bindings.hpp"
#include "numpy/compat/finfo_cache.hpp"
#include "numpy/compat/indexing.hpp"
#include "numpy/compat/redirect.hpp"
#include "numpy/types/involvement.hpp"
#include "runtime/processor/dispatch.hpp"
#include "runtime/threads/pool.hpp"

using namespace narrowfloat;

// threadpoolctl recognises a library by a symbol that it exports.
extern "C" PYBIND11_EXPORT int narrowfloat_get_num_threads() {
  return static_cast<int>(runtime::thread_count());
}

namespace {

void bind_runtime(py::module_& module) {
  module.def("active_isa", runtime::active_isa_name);
  module.def("active_features", runtime::active_feature_names);
  module.def("available_isas", runtime::available_isa_names);
  module.def("set_thread_count", runtime::set_thread_count);
  module.def("thread_count", runtime::thread_count);
  module.attr("compiler") = NARROWFLOAT_COMPILER;
  module.attr("version") = NARROWFLOAT_VERSION;
}

void bind_redirects(py::module_& module) {
  module.def("make_finfo_cache_class", numpy::make_finfo_cache_class, gives_new_reference);
  module.def(
      "redirect",
      [](py::handle target, const py::tuple& replacements, bool follows_rounding) {
        PyObject* original = numpy::redirect(target.ptr(), replacements.ptr(), follows_rounding);
        return original ? py::reinterpret_steal<py::object>(original) : py::none();
      },
      py::arg("target"), py::arg("replacements"), py::arg("follows_rounding") = false);
  module.def("set_rounding_in", numpy::set_rounding_in, "function"_a, "suspends"_a);
  module.def("add_container", [](const py::type& type, py::handle holds_ours) {
    numpy::add_container(reinterpret_cast<PyTypeObject*>(type.ptr()), holds_ours.ptr());
  });
  module.def("first_offer", numpy::first_offer, py::return_value_policy::reference);
  module.def("redirect_indexing", numpy::redirect_indexing);
}

}  // namespace

PYBIND11_MODULE(_narrowfloat, module, py::mod_gil_not_used()) {
  py::register_local_exception_translator([](std::exception_ptr error) {
    try {
      std::rethrow_exception(error);
    } catch (const numpy::PythonError&) {
      // Python's exception is already set.
    }
  });
  try {
    const py::dict ufuncs;
    module.attr("ufuncs") = ufuncs;
    numpy::initialize(ufuncs.ptr());
  } catch (const numpy::PythonError&) {
    throw py::error_already_set();
  }
  bind_formats(module);
  bind_runtime(module);
  bind_blocks(module);
  bind_emulated_matmul(module);
  bind_order(module);
  bind_redirects(module);
  bind_routes(module);
  bind_replacements(module);
  bind_sparse(module);
  bind_statistics(module);
  bind_ulps(module);
}
