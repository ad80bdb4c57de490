#pragma once

#include "kernels/matmul/integer_tables.hpp"

namespace narrowfloat::runtime {

// `table @ vector` if `along_rows`, or else `vector @ table`. The vector is contiguous and has the
// table's format. The table may be wider than the kernels take, and `sums` start as zeros.
void multiply_integer_table(const IntegerTable& table, const char* vector, bool along_rows,
                            std::uint32_t* sums);

}  // namespace narrowfloat::runtime
