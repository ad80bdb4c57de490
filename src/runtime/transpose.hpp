// Copies that change which axis is the contiguous one.
#pragma once

#include <cstddef>
#include <span>

namespace narrowfloat::runtime {

struct CopyAxis {
  std::ptrdiff_t length, from_stride, to_stride;
};

// Returns false, having copied nothing, unless elements have 1, 2 or 4 bytes and each side is
// contiguous along an axis of its own. The sides must not overlap. `axes` is used as scratch.
bool copy_by_tiles(const char* from, char* to, std::span<CopyAxis> axes, std::ptrdiff_t size);

}  // namespace narrowfloat::runtime
