// Matrix products, cut into tiles that threads share. Three shapes are handled apart. A dot product
// has only one sum, so threads share its terms. Very short rows (*thin*) and tiny matrices
// (*batched*) would not fill a vector, so each lane takes a different row or matrix.
#pragma once

#include "kernels/matmul/interface.hpp"
#include "runtime/cast/convert.hpp"

namespace narrowfloat::runtime {

// `count` products of one shape. The strides are the bytes from one matrix to the next.
struct Batch {
  std::size_t count = 1;
  std::ptrdiff_t left_stride = 0, right_stride = 0, out_stride = 0;
};

Flags matmul(Matmul product, Batch batch = {});

}  // namespace narrowfloat::runtime
