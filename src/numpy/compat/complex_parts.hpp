// `.real` and `.imag` of arrays. NumPy 2.5 and later ask the dtype, and learn from that too that it
// needs conjugating. NumPy 2.4 would give the array itself and zeros, so its attributes are
// replaced.
#pragma once

#include "numpy/types/complex/type.hpp"

namespace narrowfloat::numpy {

// Makes them views of the parts, for this type.
void register_parts(const ComplexType& type);

}  // namespace narrowfloat::numpy
