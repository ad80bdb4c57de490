#include "runtime/memory/transpose.hpp"

#include <algorithm>
#include <cstdlib>

#include "kernels/cast/transpose.hpp"
#include "runtime/processor/dispatch.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::runtime {
namespace {

using Index = std::ptrdiff_t;

// One of the two axes that a block spans.
struct Side {
  Index length, from_stride, to_stride;

  explicit Side(const Dimension& axis)
      : length(static_cast<Index>(axis.n)), from_stride(axis.out_stride), to_stride(axis.stride) {}
};

// If elements of the target overlapped, the result would depend on the order of the writes.
bool has_distinct_targets(Dimensions& axes, Index size) {
  Index extent = size;
  for (const Dimension* axis = axes.end(); axis != axes.begin();) {
    --axis;
    if (std::abs(axis->stride) < extent) return false;
    extent += static_cast<Index>(axis->n - 1) * std::abs(axis->stride);
  }
  return true;
}

// A block's source and target fit in the second-level cache together.
constexpr Index block_bytes = 128 << 10, block_side = 256;
constexpr double nanoseconds_a_byte = 0.1;

}  // namespace

bool copy_by_tiles(const char* from, char* to, Dimensions& axes, Index size) {
  if ((size != 1 && size != 2 && size != 4) || axes.size() == 0) return false;
  axes.sort();
  axes.merge();
  if (!has_distinct_targets(axes, size)) return false;
  const Side down(axes.take_innermost());
  if (down.to_stride != size || std::abs(down.from_stride) == size) return false;
  const auto contiguous = std::ranges::find(
      axes, size, [](const Dimension& axis) { return std::abs(axis.out_stride); });
  if (contiguous == axes.end()) return false;
  std::rotate(contiguous, contiguous + 1, axes.end());
  Side across(axes.take_innermost());
  if (across.from_stride < 0) {
    from += (across.length - 1) * across.from_stride, to += (across.length - 1) * across.to_stride;
    across.to_stride = -across.to_stride;
  }

  // If one axis is short, blocks are made longer along the other.
  const Index elements = block_bytes / size;
  const Index rows = std::max(block_side, elements / across.length / block_side * block_side);
  const Index columns = std::max(block_side, elements / down.length / block_side * block_side);
  const Index blocks_down = (down.length - 1) / rows + 1,
              blocks_across = (across.length - 1) / columns + 1;
  const auto planes = static_cast<Index>(axes.size());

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
    const Offsets plane =
        axes.locate(static_cast<std::size_t>(block / (blocks_down * blocks_across)));
    part.to += plane.in, part.from += plane.out;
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
