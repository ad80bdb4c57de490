#pragma once

#include <cstddef>

namespace narrowfloat::runtime {

constexpr std::size_t divide_up(std::size_t n, std::size_t unit) { return (n + unit - 1) / unit; }

}  // namespace narrowfloat::runtime
