// DTypes that are not for users: they steer NumPy's choice of loop.
#pragma once

#include <optional>

#include "kernels/kernels.hpp"
#include "numpy/api.hpp"

namespace narrowfloat::numpy {

void create_private_dtypes();

// The base of all our DTypes, on which promoters are registered. No array can have it.
DType* abstract_dtype();

// Carries a Python int or float to a loop as an unrounded double, so that the loop can decide
// whether to round it to the format first.
DType* python_scalar_dtype();

// `element_of` for a descriptor with no type number: float64 for a Python scalar, or nothing.
std::optional<Element> private_element_of(const PyArray_Descr* descr);

}  // namespace narrowfloat::numpy
