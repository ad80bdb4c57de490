// Narrow floats as text.
#pragma once

#include <string>

#include "numpy/api.hpp"

namespace narrowfloat::numpy {

// The fewest digits that read back as this code; for 8 bits and fewer, as this float32, since 0.2
// would read back as e8m0's 0.25 but mislead anyone else. A whole number below a million is exact,
// since 4096.0 is no longer than 4100.0; larger ones get an exponent.
Owned shortest_text(const Codec& codec, std::uint32_t code);

}  // namespace narrowfloat::numpy
