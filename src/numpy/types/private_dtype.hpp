// DTypes that are not for users: they steer NumPy's choice of loop.
#pragma once

#include <optional>

#include "kernels/kernels.hpp"
#include "numpy/api.hpp"

namespace narrowfloat::numpy {

void create_private_dtypes();

// The base of all our DTypes, on which promoters are registered. No array can have it.
DType* abstract_dtype();

// A Python int or float at its true value, as a double, so that the loop can decide whether the
// scalar is rounded to the format first.
DType* python_scalar_dtype();

// For a descriptor with no type number.
std::optional<Element> private_element_of(const PyArray_Descr* descr);

}  // namespace narrowfloat::numpy
