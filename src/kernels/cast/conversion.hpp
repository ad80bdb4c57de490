#pragma once

#include "kernels/element.hpp"

namespace narrowfloat {

// What a cast is to do.
struct Conversion {
  Element from, to;
  RoundingOptions options = {};  // integer targets follow them too
  std::uint64_t seed = 0;
};

}  // namespace narrowfloat
