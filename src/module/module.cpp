// The extension module: a thin list of what the Python package may call.
#include <narrowfloat/formats.hpp>

#include "module/bindings.hpp"
#include "numpy/bindings.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/pool.hpp"

using namespace narrowfloat;

// threadpoolctl recognises a library by a symbol that it exports.
extern "C" [[gnu::visibility("default")]] int narrowfloat_get_num_threads() {
  return static_cast<int>(runtime::thread_count());
}

namespace {

// The order of Python's `_formats.Layout`, whose choices are listed in the order of the enums.
using Layout = std::tuple<std::string, int, int, int, int, int, int, int, int, int>;

Layout layout_of(const Format& f) {
  return {f.name,          f.exponent_bits, f.mantissa_bits,   f.bias,      int(f.sign),
          int(f.infinity), int(f.nan),      int(f.subnormals), int(f.ties), int(f.from_nan)};
}

py::handle register_format(const Layout& layout, const std::string& stored_name) {
  const auto& [name, exponent_bits, mantissa_bits, bias, sign, infinity, nan, subnormals, ties,
               from_nan] = layout;
  return numpy::register_format(
      {name.c_str(), exponent_bits, mantissa_bits, bias, Sign(sign), Infinity(infinity), Nan(nan),
       Subnormals(subnormals), Ties(ties), FromNan(from_nan)},
      stored_name);
}

void bind_formats(py::module_& module) {
  module.def("builtin_formats", [] {
    std::vector<Layout> layouts;
    for (const Format& format : formats) layouts.push_back(layout_of(format));
    return layouts;
  });
  module.def("register_format", register_format);
  module.def("exact_value", [](py::handle value) { return numpy::exact_value(value.ptr()); });
  module.def("cast_into", [](py::handle source, py::handle target, int rounding, bool saturate,
                             bool flush_subnormals, std::uint64_t seed) {
    numpy::cast_into(source.ptr(), target.ptr(), {Rounding(rounding), saturate, flush_subnormals},
                     seed);
  });
}

void bind_runtime(py::module_& module) {
  module.def("active_isa", [] { return runtime::name_of(runtime::active_isa()); });
  module.def("available_isas", [] {
    std::vector<std::string_view> names;
    for (const Isa isa : runtime::available_isas()) names.push_back(runtime::name_of(isa));
    return names;
  });
  module.def("set_thread_count", runtime::set_thread_count);
  module.def("thread_count", runtime::thread_count);
  module.attr("compiler") = NARROWFLOAT_COMPILER;
  module.attr("version") = NARROWFLOAT_VERSION;
}

}  // namespace

PYBIND11_MODULE(_narrowfloat, module) {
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
  bind_sparse(module);
}
