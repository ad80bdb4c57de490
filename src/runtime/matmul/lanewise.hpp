// Sums of products that are too short, or too scattered, for the kernels of matmul. In most, each
// lane of a vector takes a different element of the result.
//
// Each function returns nullopt if a sum is not finite. The caller must then take a general route,
// which works out the flags that such a sum raises.
#pragma once

#include <optional>

#include "kernels/matmul/interface.hpp"
#include "runtime/memory/strided.hpp"

namespace narrowfloat::runtime {

// out[j] is the sum of weights[p] * values[j + p - before], over the values that exist.
struct Correlation {
  Operand values, weights, out;
  std::size_t value_count, weight_count, out_count, before;
};
std::optional<Flags> correlate(const Correlation& job);

// out[j] is line j of `a` times line j of `b`.
std::optional<Flags> multiply_lines(const Factor& a, const Factor& b, std::size_t lines,
                                    std::size_t depth, const Operand& out);

// The same for lines that lie along memory, where a call for each would cost more than its sum.
// Other lines also give nullopt.
std::optional<Flags> dot_short_lines(const Factor& a, const Factor& b, std::size_t lines,
                                     std::size_t depth, const Operand& out);

// Many short rows times a small matrix, such as points times a rotation.
bool is_thin(const Matmul& product);
std::optional<Flags> multiply_thin(const Matmul& product);

}  // namespace narrowfloat::runtime
