// matmul, vecdot, matvec and vecmat; and the hook behind np.dot.
#pragma once

#include "numpy/types/float/type.hpp"

namespace narrowfloat::numpy {

void prepare_matmul();
void register_matmul(const FloatType& type);

PyArray_DotFunc* dot_function(const FloatType& type);

}  // namespace narrowfloat::numpy
