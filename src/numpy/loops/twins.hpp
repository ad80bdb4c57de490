// A twin is another library's dtype for the same type: ml_dtypes' of the same name, or np.float16.
// Ours equal their twins and hash alike, so that libraries which know only the twin take ours.
#pragma once

#include "numpy/method.hpp"
#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

// Null if the type has none.
DType* twin_of(const NarrowType& type);

// Adds the casts to and from the twin, which are what NumPy's `==` consults. `get_loop` converts
// between descriptors in native byte order.
void add_twin_casts(std::vector<Method>& casts, DType* twin, PyArrayMethod_GetLoop* get_loop);

// Once the type has its dtype.
void share_hash_with_twin(const NarrowType& type);

}  // namespace narrowfloat::numpy
