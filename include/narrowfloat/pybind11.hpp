// Lets a pybind11 function take and return py::array_t<narrowfloat::bf16> and the like.
// The Python package is imported on first use.
#pragma once

#include <pybind11/gil_safe_call_once.h>
#include <pybind11/numpy.h>

#include "integers.hpp"
#include "scalar.hpp"

namespace narrowfloat {

template <class T>
struct NumpyDescriptor {
  static pybind11::dtype dtype() {
    static pybind11::gil_safe_call_once_and_store<pybind11::dtype> stored;
    const auto look_up = [] {
      return pybind11::dtype::from_args(
          pybind11::module_::import("narrowfloat").attr(T::format.name));
    };
    return stored.call_once_and_store_result(look_up).get_stored();
  }
};

}  // namespace narrowfloat

template <std::size_t row>
struct pybind11::detail::npy_format_descriptor<narrowfloat::Float<row>>
    : narrowfloat::NumpyDescriptor<narrowfloat::Float<row>> {
  static constexpr auto name = const_name("numpy.floating");
};

template <std::size_t row>
struct pybind11::detail::npy_format_descriptor<narrowfloat::Integer<row>>
    : narrowfloat::NumpyDescriptor<narrowfloat::Integer<row>> {
  static constexpr auto name = const_name("numpy.integer");
};
