// Lets the tests send a ufunc or a cast down each route, whichever would be chosen.
#include <pybind11/gil_safe_call_once.h>

#include "module/bindings.hpp"
#include "numpy/arrays.hpp"
#include "runtime/elementwise/elementwise.hpp"

namespace narrowfloat {
namespace {

using runtime::Operand, runtime::Route;

// Each array is a vector as long as the last.
std::vector<Operand> operands_of(const std::vector<py::handle>& arrays, std::size_t n) {
  std::vector<Operand> operands;
  for (const py::handle array : arrays) {
    const numpy::ArrayView view = numpy::view_of(array.ptr());
    if (view.shape.size() != 1 || view.size != n) throw py::value_error("expected equal vectors");
    operands.push_back({view.data, view.strides[0], view.element});
  }
  return operands;
}

bool apply_by(Route route, const std::string& name, const std::vector<py::handle>& arrays) {
  const Operation& operation = runtime::operation_named(name);
  if (arrays.size() != operation.inputs.size() + operation.outputs.size())
    throw py::value_error("expected an array for each input and output");
  const std::size_t n = py::len(arrays.back());
  const std::vector<Operand> operands = operands_of(arrays, n);
  const runtime::Call call{operation, numpy::format_of(arrays[0].ptr()), operands, n};
  if (!can_take(route, call)) return false;
  numpy::run_kernel(operation.name, [&] { return runtime::apply_by(route, call); });
  return true;
}

bool convert_by(CastRoute route, py::handle source, py::handle target) {
  const std::size_t n = py::len(target);
  const std::vector<Operand> operands = operands_of({source, target}, n);
  const Conversion conversion{operands[0].element, operands[1].element};
  if (!can_take(route, conversion)) return false;
  numpy::run_kernel(
      "cast", [&] { return runtime::convert_by(route, conversion, operands[0], operands[1], n); });
  return true;
}

py::module_ add_routes_to(py::module_ module) {
  py::module_ routes = module.def_submodule("_routes");
  py::native_enum<Route>(routes, "Route", "enum.Enum")
      .value("one_value", Route::one_value)
      .value("single_pass", Route::single_pass)
      .value("single_pass_fixed_input", Route::single_pass_fixed_input)
      .value("table", Route::table)
      .value("table_fixed_input", Route::table_fixed_input)
      .value("polynomial", Route::polynomial)
      .value("definition", Route::definition)
      .finalize();
  py::native_enum<CastRoute>(routes, "CastRoute", "enum.Enum")
      .value("byte_table", CastRoute::byte_table)
      .value("copy_codes", CastRoute::copy_codes)
      .value("test_zero", CastRoute::test_zero)
      .value("single_pass", CastRoute::single_pass)
      .value("through_int128", CastRoute::through_int128)
      .value("through_long_double", CastRoute::through_long_double)
      .value("through_float32", CastRoute::through_float32)
      .value("through_float64", CastRoute::through_float64)
      .finalize();
  routes.def("apply_by", apply_by);
  routes.def("convert_by", convert_by);
  return routes;
}

}  // namespace

void bind_routes(py::module_& module) {
  // Made when first asked for, so that an import does not pay for it.
  module.def("routes", [module] {
    PYBIND11_CONSTINIT static py::gil_safe_call_once_and_store<py::module_> routes;
    return routes.call_once_and_store_result([&] { return add_routes_to(module); }).get_stored();
  });
}

}  // namespace narrowfloat
