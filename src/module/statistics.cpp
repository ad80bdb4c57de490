#include <pybind11/native_enum.h>

#include "module/bindings.hpp"
#include "numpy/functions/reductions.hpp"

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
  module.def("rounds_its_totals",
             [](py::handle ufunc) { return numpy::rounds_its_totals(ufunc.ptr()); });
}

}  // namespace narrowfloat
