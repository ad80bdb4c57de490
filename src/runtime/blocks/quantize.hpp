// Whole block-scaled arrays: contiguous rows, cut into blocks from the start of every axis.
#pragma once

#include <vector>

#include "kernels/blocks/interface.hpp"

namespace narrowfloat::runtime {

struct BlockAxis {
  std::size_t size, extent;  // of the array, and of a block

  std::size_t blocks() const { return divide_up(size, extent); }
};

struct BlockGrid {
  std::vector<BlockAxis> leading;  // at least one
  BlockAxis last;

  std::size_t rows() const;
  // Which row of scales a row of elements has. For `rows()`, it is the number of those.
  std::size_t scale_row(std::size_t row) const;
  ScaledRow scaled_row(const BlockScheme& scheme, ScaledRow first, std::size_t row) const;
};

// `first` is the array's first row.
Flags quantize(const Quantization& how, Element from, char* values, BlockGrid grid,
               ScaledRow first);
Flags dequantize(const BlockDecoder& decoder, BlockGrid grid, ScaledRow first, Element to,
                 char* values);

double largest_finite(Element from, const char* values, std::size_t n);

}  // namespace narrowfloat::runtime
