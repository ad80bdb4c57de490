// The results of a cast from one byte, for each of the 256 inputs.
#pragma once

#include "kernels/cast/interface.hpp"

namespace narrowfloat::runtime {

// Counts `n` more elements toward a table for the cast, and returns all that have been counted.
std::size_t count_toward_table(const Conversion& conversion, std::size_t n);

// Each thread keeps its last few tables. This one lasts until the thread's next call.
const CastTable& table_for(const Conversion& conversion);

}  // namespace narrowfloat::runtime
