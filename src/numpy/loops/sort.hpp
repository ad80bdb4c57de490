// np.sort, np.argsort and, where NumPy asks the dtype, np.partition.
#pragma once

#include "numpy/types/float/type.hpp"

namespace narrowfloat::numpy {

void register_sorts(const FloatType& type);

// np.lexsort knows only the older hook.
int argsort_for_lexsort(void* codes, npy_intp* indices, npy_intp n, void* array);

}  // namespace narrowfloat::numpy
