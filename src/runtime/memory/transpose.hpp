// Copies that change which axis is the contiguous one.
#pragma once

#include <cstddef>

#include "runtime/memory/dimensions.hpp"

namespace narrowfloat::runtime {

// Returns false, having copied nothing, unless elements have 1, 2 or 4 bytes and each side is
// contiguous along an axis of its own. The sides must not overlap.
// The copy walks the target in order, so in `axes` the target is the input and the source the
// output. They are used as scratch.
bool copy_by_tiles(const char* from, char* to, Dimensions& axes, std::ptrdiff_t size);

}  // namespace narrowfloat::runtime
