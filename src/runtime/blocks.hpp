// Feeds strided operands to a kernel that wants contiguous ones, on as many threads as pay.
#pragma once

#include <span>

#include "kernels/kernels.hpp"
#include "runtime/function_ref.hpp"

namespace narrowfloat::runtime {

struct Operand {
  char* data = nullptr;
  std::ptrdiff_t stride = 0;
  Element element = Element::boolean;

  std::ptrdiff_t size() const { return static_cast<std::ptrdiff_t>(element.size()); }
  char* at(std::size_t index) const { return data + static_cast<std::ptrdiff_t>(index) * stride; }
  Operand from(std::size_t index) const { return {at(index), stride, element}; }
};

inline constexpr std::size_t max_operands = 4;

// Rough nanoseconds an element, to decide on threads.
namespace cost {
inline constexpr double streaming = 0.04, table = 0.2, float64 = 1.5;
}

// Takes pointers to `n` contiguous elements of each operand, and the index of the first.
using BlockKernel = FunctionRef<Flags(char* const* data, std::size_t n, std::size_t index)>;

// The first `inputs` operands are read and the rest written. An output may be an input, or trail
// one in memory.
Flags for_each_block(std::span<const Operand> operands, std::size_t inputs, std::size_t n,
                     double cost_each, BlockKernel kernel);

// `first_index` is the position of the first element in the whole array.
Flags convert(const Operand& from, const Operand& to, std::size_t n, RoundingOptions options = {},
              std::uint64_t seed = 0, std::uint64_t first_index = 0);

// The values of `from` as doubles; 64-bit integers and long doubles get sticky low bits.
void read_doubles(const Operand& from, double* to, std::size_t n);

}  // namespace narrowfloat::runtime
