// Copies that change which axis is the contiguous one.
#pragma once

#include <cstddef>

#include "runtime/memory/dimensions.hpp"

namespace narrowfloat::runtime {

// Returns false, having copied nothing, unless elements have 1, 2 or 4 bytes, and the source and
// target are contiguous along different axes. They must not overlap. `axes` is overwritten. Its
// `stride` is the target's and its `out_stride` the source's, since the copy follows the target.
bool copy_by_tiles(const char* from, char* to, Dimensions& axes, std::ptrdiff_t size);

}  // namespace narrowfloat::runtime
