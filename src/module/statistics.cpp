#include "module/bindings.hpp"
#include "numpy/functions/reductions.hpp"
#include "numpy/types/result_dtypes.hpp"

namespace narrowfloat {

void bind_statistics(py::module_& module) {
  using runtime::Statistic;
  const auto statistic = [](Statistic wanted, PyObject* array, PyObject* axis, PyObject* dtype,
                            PyObject* out, bool keepdims, bool skips_nan, double ddof) {
    return numpy::compute(
        {wanted, nullptr, array, axis, dtype, out, keepdims, skips_nan, false, ddof});
  };
  const auto fold_skipping_nan = [](PyObject* ufunc, PyObject* array, PyObject* axis,
                                    PyObject* dtype, PyObject* out, bool keepdims, bool scans) {
    return numpy::compute({Statistic::fold, ufunc, array, axis, dtype, out, keepdims, true, scans});
  };
  py::native_enum<Statistic>(module, "Statistic", "enum.Enum")
      .value("mean", Statistic::mean)
      .value("variance", Statistic::variance)
      .value("deviation", Statistic::deviation)
      .value("norm", Statistic::norm)
      .value("sum_of_magnitudes", Statistic::sum_of_magnitudes)
      .finalize();
  module.def("statistic", statistic, gives_new_reference);
  module.def("fold_skipping_nan", fold_skipping_nan, gives_new_reference);
  const auto bind_rule = [&](const char* name, numpy::DType* (*rule)(numpy::DType*)) {
    module.def(name, [rule](py::handle dtype) {
      if (!PyArray_DescrCheck(dtype.ptr())) throw py::type_error("expected a dtype");
      return py::handle(numpy::object(rule(NPY_DTYPE(dtype.ptr()))->singleton));
    });
  };
  bind_rule("statistic_dtype", numpy::statistic_dtype);
  bind_rule("product_dtype", numpy::product_dtype);
  module.def("rounds_its_totals", numpy::rounds_its_totals);
}

}  // namespace narrowfloat
