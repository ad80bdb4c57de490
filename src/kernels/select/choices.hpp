// The kernels of np.where and np.nan_to_num, which pick codes without decoding them.
#pragma once

#include "kernels/kernels.hpp"

namespace narrowfloat {

// The codes that take the place of a NaN and of the two infinities.
struct Substitutes {
  std::uint32_t nan, positive, negative;
};

// The last operand is written.
struct ChoiceKernels {
  void (*replace_non_finite)(const Codec&, Substitutes, char* const* operands, std::size_t n);
  // Takes truth values, the codes for true, and the codes for false.
  void (*where)(const Codec&, char* const* operands, std::size_t n);

  template <Isa>
  static const ChoiceKernels& built_for();
};

}  // namespace narrowfloat
