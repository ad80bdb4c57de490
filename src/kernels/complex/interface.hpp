// Element-wise operations on complex numbers that are pairs of 16-bit codes, the real part first.
#pragma once

#include <string_view>

#include "kernels/elementwise/interface.hpp"

namespace narrowfloat {

struct ComplexKernels {
  // The kernel for the ufunc of this name, or null. The codec is that of one part.
  CodeKernel (*find)(std::string_view name, const Codec& part);

  template <Isa>
  static const ComplexKernels& built_for();
};

}  // namespace narrowfloat
