// Narrow floats as text.
#pragma once

#include <string>

#include "numpy/api.hpp"

namespace narrowfloat::numpy {

// The fewest digits that read back as this code. One-byte formats get float32's digits: 0.2 would
// read back as e8m0's 0.25, but mislead a reader. A whole number below a million is printed
// exactly, since 4096.0 is no longer than 4100.0. Larger numbers get an exponent.
Owned shortest_text(const Codec& codec, std::uint32_t code);

}  // namespace narrowfloat::numpy
