#include <pybind11/native_enum.h>

#include "module/bindings.hpp"
#include "numpy/functions/reductions.hpp"
#include "numpy/types/result_dtypes.hpp"

namespace narrowfloat {

void bind_statistics(py::module_& module) {
  using runtime::Statistic;
  py::native_enum<Statistic>(module, "Statistic", "enum.Enum")
      .value("mean", Statistic::mean)
      .value("variance", Statistic::variance)
      .value("deviation", Statistic::deviation)
      .value("norm", Statistic::norm)
      .value("sum_of_magnitudes", Statistic::sum_of_magnitudes)
      .finalize();
  module.def("statistic",
             [](Statistic statistic, py::handle array, py::handle axis, py::handle dtype,
                py::handle out, bool keepdims, bool skips_nan, double lost_degrees) {
               return py::reinterpret_steal<py::object>(
                   numpy::compute({statistic, nullptr, array.ptr(), axis.ptr(), dtype.ptr(),
                                   out.ptr(), keepdims, skips_nan, false, lost_degrees}));
             });
  module.def("fold_skipping_nan", [](py::handle ufunc, py::handle array, py::handle axis,
                                     py::handle dtype, py::handle out, bool keepdims, bool scans) {
    return py::reinterpret_steal<py::object>(
        numpy::compute({Statistic::fold, ufunc.ptr(), array.ptr(), axis.ptr(), dtype.ptr(),
                        out.ptr(), keepdims, true, scans}));
  });
  const auto bind_rule = [&](const char* name, numpy::DType* (*rule)(numpy::DType*)) {
    module.def(name, [rule](py::handle dtype) {
      if (!PyArray_DescrCheck(dtype.ptr())) throw py::type_error("expected a dtype");
      return py::handle(numpy::object(rule(NPY_DTYPE(dtype.ptr()))->singleton));
    });
  };
  bind_rule("statistic_dtype", numpy::statistic_dtype);
  bind_rule("product_dtype", numpy::product_dtype);
  module.def("rounds_its_totals",
             [](py::handle ufunc) { return numpy::rounds_its_totals(ufunc.ptr()); });
}

}  // namespace narrowfloat
