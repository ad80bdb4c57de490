// The interface of the kernel that transposes a matrix as it copies it.
#pragma once

#include "kernels/kernels.hpp"

namespace narrowfloat {

// to[column][row] = from[row][column]. Lines are contiguous, and a stride apart, in bytes.
struct Transposition {
  const char* from;
  char* to;
  std::ptrdiff_t from_stride, to_stride, rows, columns;
};

struct TransposeKernels {
  // `size` is the bytes of one element: 1, 2 or 4.
  void (*transpose)(const Transposition&, std::size_t size);

  template <Isa>
  static const TransposeKernels& built_for();
};

}  // namespace narrowfloat
