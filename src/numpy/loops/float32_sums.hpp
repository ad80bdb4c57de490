// Sums that give float32. NumPy decodes the terms into its buffer, and its own loop would then take
// four times as long over them as the decoding did.
#pragma once

#include "numpy/types/private_dtype.hpp"

namespace narrowfloat::numpy {

// Adds the loop (float32, float32_terms_dtype(), float32) to np.add.
void add_float32_sum_loop(PyObject* add);

}  // namespace narrowfloat::numpy
