// The parts of the extension module. The Python package checks what users pass, with messages for
// them; the checks here only keep kernels inside the arrays.
#pragma once

#include <pybind11/native_enum.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/type_caster_pyobject_ptr.h>

namespace narrowfloat {

namespace py = pybind11;
using namespace py::literals;

// For a function that returns a PyObject*.
inline constexpr auto gives_new_reference = py::return_value_policy::take_ownership;

void bind_blocks(py::module_& module);
void bind_emulated_matmul(py::module_& module);
void bind_formats(py::module_& module);
void bind_order(py::module_& module);
void bind_routes(py::module_& module);
void bind_replacements(py::module_& module);
void bind_sparse(py::module_& module);
void bind_statistics(py::module_& module);
void bind_ulps(py::module_& module);

}  // namespace narrowfloat
