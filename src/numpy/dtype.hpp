// The DType classes.
#pragma once

#include "numpy/registry.hpp"

namespace narrowfloat::numpy {

// The abstract base of all our DTypes, on which promoters are registered.
DType* abstract_dtype();

// Makes and registers the DType of a format whose scalar type exists.
void create_dtype(NarrowType& type);

}  // namespace narrowfloat::numpy
