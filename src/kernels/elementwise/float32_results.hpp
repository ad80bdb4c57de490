// Basic operations in float32, with results that round in a chosen mode as the exact ones would.
#pragma once

#include "kernels/kernels.hpp"

namespace narrowfloat {

struct Float32ResultKernels {
  // Returns false, and leaves anything in `to`, if a result is not finite or may have underflowed.
  // An operation with one input gets it twice.
  using Kernel = bool (*)(const float* a, const float* b, float* to, std::size_t n, Rounding);

  // From bfloat16 codes to stochastically rounded ones. `place` is the first element's position in
  // the random stream. Stops short of a result that float32 cannot settle, and returns the count.
  using StochasticKernel = std::size_t (*)(const void* a, const void* b, void* to, std::size_t n,
                                           std::uint64_t seed, std::uint64_t place);
  struct Kernels {
    Kernel to_floats;
    StochasticKernel stochastic_bfloat16;
  };

  // Whether the format has few enough bits for `to_floats`.
  bool (*serves)(const Codec&);
  Kernels add, subtract, multiply, divide, sqrt;

  template <Isa>
  static const Float32ResultKernels& built_for();
};

}  // namespace narrowfloat
