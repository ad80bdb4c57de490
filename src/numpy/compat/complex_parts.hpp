// `.real` and `.imag` of complex arrays. From 2.5 on, NumPy asks the dtype, which also tells it to
// conjugate the type. NumPy 2.4 would give the array itself and zeros, so we replace the
// attributes.
#pragma once

#include "numpy/types/complex/type.hpp"

namespace narrowfloat::numpy {

// Makes `.real` and `.imag` return views of the parts, for arrays of this type.
void register_parts(const ComplexType& type);

}  // namespace narrowfloat::numpy
