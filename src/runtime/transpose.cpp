#include "runtime/transpose.hpp"

#include <algorithm>
#include <cstdlib>

#include "kernels/cast/transpose.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/pool.hpp"

namespace narrowfloat::runtime {
namespace {

using Index = std::ptrdiff_t;

// Puts the axes in the target's order, innermost first, and joins those that run on as one.
std::span<CopyAxis> simplify(std::span<CopyAxis> axes) {
  std::ranges::sort(axes, {}, [](const CopyAxis& axis) { return std::abs(axis.to_stride); });
  std::size_t count = 0;
  for (const CopyAxis axis : axes) {
    if (axis.length == 1) continue;
    CopyAxis* const last = count == 0 ? nullptr : &axes[count - 1];
    if (last && axis.from_stride == last->from_stride * last->length &&
        axis.to_stride == last->to_stride * last->length) {
      last->length *= axis.length;
    } else {
      axes[count++] = axis;
    }
  }
  return axes.first(count);
}

// Otherwise the result would depend on the order of the writes.
bool has_distinct_targets(std::span<const CopyAxis> axes, Index size) {
  Index extent = size;
  for (const CopyAxis& axis : axes) {
    if (std::abs(axis.to_stride) < extent) return false;
    extent += (axis.length - 1) * std::abs(axis.to_stride);
  }
  return true;
}

// A block's source and target fit in the second-level cache together.
constexpr Index block_bytes = 128 << 10, block_side = 256;
constexpr double nanoseconds_a_byte = 0.1;

}  // namespace

bool copy_by_tiles(const char* from, char* to, std::span<CopyAxis> axes, Index size) {
  if ((size != 1 && size != 2 && size != 4) || std::ranges::count(axes, 0, &CopyAxis::length) != 0)
    return false;
  axes = simplify(axes);
  if (axes.size() < 2 || axes[0].to_stride != size || !has_distinct_targets(axes, size))
    return false;
  const auto contiguous = std::ranges::find(
      axes, size, [](const CopyAxis& axis) { return std::abs(axis.from_stride); });
  if (contiguous == axes.begin() || contiguous == axes.end()) return false;
  std::rotate(axes.begin() + 1, contiguous, contiguous + 1);

  const CopyAxis down = axes[0];
  CopyAxis across = axes[1];
  if (across.from_stride < 0) {
    from += (across.length - 1) * across.from_stride, to += (across.length - 1) * across.to_stride;
    across.to_stride = -across.to_stride;
  }
  const std::span<const CopyAxis> outer = axes.subspan(2);

  // A block that is short on one side is the longer on the other.
  const Index elements = block_bytes / size;
  const Index rows = std::max(block_side, elements / across.length / block_side * block_side);
  const Index columns = std::max(block_side, elements / down.length / block_side * block_side);
  const Index blocks_down = (down.length - 1) / rows + 1,
              blocks_across = (across.length - 1) / columns + 1;
  Index planes = 1;
  for (const CopyAxis& axis : outer) planes *= axis.length;

  const auto transpose = kernels<TransposeKernels>().transpose;
  const auto copy_block = [&](Index block) {
    const Index row = block % blocks_down * rows;
    const Index column = block / blocks_down % blocks_across * columns;
    Transposition part{from + row * down.from_stride + column * size,
                       to + column * across.to_stride + row * size,
                       down.from_stride,
                       across.to_stride,
                       std::min(rows, down.length - row),
                       std::min(columns, across.length - column)};
    Index plane = block / (blocks_down * blocks_across);
    for (const CopyAxis& axis : outer) {
      part.from += plane % axis.length * axis.from_stride;
      part.to += plane % axis.length * axis.to_stride;
      plane /= axis.length;
    }
    transpose(part, static_cast<std::size_t>(size));
  };
  const Index blocks = planes * blocks_down * blocks_across;
  const std::size_t threads = threads_worth(
      nanoseconds_a_byte * static_cast<double>(planes * down.length * across.length * size));
  const Index tasks = threads == 1 ? 1 : std::min(blocks, static_cast<Index>(4 * threads));
  parallel_for(static_cast<std::size_t>(tasks), threads, [&](std::size_t task) {
    const auto i = static_cast<Index>(task);
    for (Index block = i * blocks / tasks; block < (i + 1) * blocks / tasks; ++block)
      copy_block(block);
    return Flags{0};
  });
  return true;
}

}  // namespace narrowfloat::runtime
