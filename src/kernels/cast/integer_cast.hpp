// Casts between integers and bfloat16 or float16 in one pass, for the values that need no care.
#pragma once

#include "kernels/cast/interface.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// Converts whole vectors up to the first that holds an unusual value, and returns the number of
// elements done. None of them raises a flag.
using OrdinaryCast = std::size_t (*)(const Conversion&, const void* from, void* to, std::size_t n);

// Null if the conversion is of another kind.
OrdinaryCast find_integer_cast(const Conversion& conversion);

}  // namespace narrowfloat::NARROWFLOAT_TARGET
