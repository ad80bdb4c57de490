// Casts between a narrow dtype and every numeric one.
#pragma once

#include "numpy/method.hpp"
#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

// All of them at once: NumPy remembers for good that it found no cast.
std::vector<Method> casts_of(const NarrowType& type);

}  // namespace narrowfloat::numpy
