// matmul, vecdot, matvec and vecmat; and the hook behind np.dot.
#pragma once

#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

void prepare_matmul();
void register_matmul(const NarrowType& type);

PyArray_DotFunc* dot_function(const NarrowType& type);

}  // namespace narrowfloat::numpy
