// The DType classes.
#pragma once

#include "numpy/method.hpp"
#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

// Makes and registers the DType of a type whose scalar type exists.
void create_dtype(NarrowType& type, std::vector<Method> casts, const PyArray_ArrFuncs& functions);

}  // namespace narrowfloat::numpy
