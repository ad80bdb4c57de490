// A sparse matrix in compressed rows (CSR), times a dense matrix.
#pragma once

#include "kernels/kernels.hpp"

namespace narrowfloat::runtime {

// Row r has the entries from positions[r] up to positions[r + 1]. Both index arrays are aligned,
// and unsigned; the caller has checked that positions rise and that coordinates are in range.
struct CompressedRows {
  const void* positions;
  Element position_type;
  const void* coordinates;
  Element coordinate_type;
  const char* values;
  Element value_type;
  std::size_t rows;
};

// `dense` and `out` are contiguous, with `columns` floats or doubles to a row.
template <class Real>
void multiply(const CompressedRows& matrix, const Real* dense, Real* out, std::size_t columns);

}  // namespace narrowfloat::runtime
