#pragma once

#include "runtime/select/samples.hpp"

namespace narrowfloat::runtime {

// As np.argpartition, for samples along one axis. Their `places` lie one sample after another.
void argpartition(const Samples& samples, std::size_t rank, std::ptrdiff_t* places);

}  // namespace narrowfloat::runtime
