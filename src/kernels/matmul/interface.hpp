// Matrix products, accumulated in float32.
#pragma once

#include "kernels/blocks/interface.hpp"

namespace narrowfloat {

// A factor of a product, as lines that run along the summed dimension, its depth: the rows of the
// left factor, or the columns of the right.
struct Factor {
  const char* data;
  std::ptrdiff_t line_stride, depth_stride;
  Element element;  // narrow or float32

  // Block-scaled: one stride is 0, for the dimension that is packed, and the other is in bytes.
  const BlockDecoder* blocks = nullptr;
  std::uint8_t *scales = nullptr, *zero_points = nullptr;
  std::size_t blocks_in_a_row = 0, rows_in_a_block = 1;

  [[gnu::always_inline]] ScaledRow scaled_row(std::size_t row) const {
    const std::size_t block =
        (rows_in_a_block == 1 ? row : row / rows_in_a_block) * blocks_in_a_row;
    return {reinterpret_cast<std::uint8_t*>(const_cast<char*>(data)) +
                static_cast<std::ptrdiff_t>(row) * (line_stride + depth_stride),
            scales + block * blocks->scheme.scale_bytes(),
            zero_points ? zero_points + block : nullptr};
  }

  // Whether memory is best read along a line, or else across the lines.
  constexpr bool runs_along_depth() const {
    if (blocks != nullptr) return depth_stride == 0;
    const auto distance = [](std::ptrdiff_t stride) {
      return stride == 0 ? PTRDIFF_MAX : stride < 0 ? -stride : stride;
    };
    return distance(depth_stride) <= distance(line_stride);
  }
};

// out[i][j] is line i of `left` times line j of `right`.
struct Matmul {
  Factor left, right;
  char* out;
  std::ptrdiff_t row_stride, column_stride;
  Element result;
  std::size_t rows, columns, depth;
  // Kernels call this between the passes of a long sum. It throws if the work should stop.
  void (*checkpoint)() = [] {};
  // The caller will overwrite the results above the diagonal, so kernels may skip them.
  bool lower_triangle_only = false;
};

struct Tile {
  std::size_t row, rows, column, columns;
};

struct MatmulKernels {
  // With up to this many rows, `right` is read once as it lies; with more it is packed.
  static constexpr std::size_t few_rows = 8;
  // Tiles start at multiples of these, and then no result depends on how a product is cut.
  static constexpr std::size_t row_grain = 96, column_grain = 64;
  static constexpr std::size_t most_rows = 4 * row_grain, most_columns = 2048;  // of a tile
  static constexpr std::size_t workspace_bytes = 4 << 20;

  // `workspace` is aligned to 64 bytes.
  Flags (*multiply)(const Matmul&, Tile, void* workspace);
  // Of two contiguous vectors of one format.
  double (*dot)(const Codec&, const void* a, const void* b, std::size_t n);

  template <Isa>
  static const MatmulKernels& built_for();
};

}  // namespace narrowfloat
