// The DType classes.
#pragma once

#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

// Makes and registers the DType of a format whose scalar type exists.
void create_dtype(NarrowType& type);

}  // namespace narrowfloat::numpy
