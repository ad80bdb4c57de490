// The steps of a format that lie between the elements of two arrays.
#pragma once

#include "kernels/kernels.hpp"

namespace narrowfloat {

// Values of any real type, which are first rounded to the format.
struct UlpOperand {
  const char* values;
  Element element;
  bool saturate;
};

struct UlpKernels {
  // `format` is narrow or float32. What is not a number of the format is infinitely far from all
  // but its like.
  void (*distances)(Element format, UlpOperand a, UlpOperand b, double* out, std::size_t n);

  template <Isa>
  static const UlpKernels& built_for();
};

}  // namespace narrowfloat
