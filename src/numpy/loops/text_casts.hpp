#pragma once

#include "numpy/method.hpp"

namespace narrowfloat::numpy {

// To and from bytes, str and StringDType, for the DType being registered.
void add_text_casts(std::vector<Method>& casts);

}  // namespace narrowfloat::numpy
