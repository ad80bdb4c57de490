// Lookup tables for casts from a one-byte type, which have only 256 possible results.
#pragma once

#include "kernels/cast/interface.hpp"

namespace narrowfloat::runtime {

// Adds `n` to this thread's count of elements for the cast. The total decides when a table pays.
std::size_t count_toward_table(const Conversion& conversion, std::size_t n);

// Each thread caches its last few tables. The reference is valid until the thread's next cast.
const CastTable& table_for(const Conversion& conversion);

}  // namespace narrowfloat::runtime
