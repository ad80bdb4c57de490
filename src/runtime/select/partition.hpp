#pragma once

#include "runtime/select/samples.hpp"

namespace narrowfloat::runtime {

// As np.argpartition, for samples along one axis. Their `places` lie one sample after another.
void argpartition(const Samples& samples, std::size_t rank, std::ptrdiff_t* places);

// As np.partition, in place, for the rows of a writable array of 16-bit codes that is in C order.
void partition_rows(const Samples& rows, std::size_t rank);

}  // namespace narrowfloat::runtime
