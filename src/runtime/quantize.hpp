// Whole block-scaled arrays: contiguous rows, each cut into blocks from its start.
#pragma once

#include "kernels/scaled/interface.hpp"

namespace narrowfloat::runtime {

struct BlockRows {
  std::uint8_t* packed;
  std::uint8_t* scales;
  std::size_t rows, length;
};

Flags quantize(const Quantization& how, Element from, const char* values, BlockRows to);
Flags dequantize(const BlockScheme& scheme, BlockRows from, Element to, char* values);

double largest_finite(Element from, const char* values, std::size_t n);

}  // namespace narrowfloat::runtime
