// Basic operations in float32, with results that round in any deterministic mode as the exact ones
// would.
#pragma once

#include "kernels/kernels.hpp"

namespace narrowfloat {

struct Float32ResultKernels {
  // Returns false, and leaves anything in `to`, if a result is not finite or may have underflowed.
  // An operation with one input gets it twice.
  using Kernel = bool (*)(const float* a, const float* b, float* to, std::size_t n, Rounding);

  // Whether the format has few enough bits for these kernels.
  bool (*serves)(const Codec&);
  Kernel add, subtract, multiply, divide, sqrt;

  template <Isa>
  static const Float32ResultKernels& built_for();
};

}  // namespace narrowfloat
