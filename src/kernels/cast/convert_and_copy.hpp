// The kernels that other kernels build on. CastKernels and CopyKernels describe them.
#pragma once

#include "kernels/cast/interface.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

Flags convert(const Conversion& conversion, const void* from, void* to, std::size_t n,
              std::uint64_t index = 0);
void gather(const char* from, std::ptrdiff_t stride, char* to, std::size_t n, std::size_t size);
void scatter(const char* from, char* to, std::ptrdiff_t stride, std::size_t n, std::size_t size);

}  // namespace narrowfloat::NARROWFLOAT_TARGET
