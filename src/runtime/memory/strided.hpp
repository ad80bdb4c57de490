// Runs a kernel on strided operands by copying them through small buffers, and threads long calls.
#pragma once

#include <span>

#include "kernels/cast/interface.hpp"
#include "runtime/threads/function_ref.hpp"

namespace narrowfloat::runtime {

struct Operand {
  char* data = nullptr;
  std::ptrdiff_t stride = 0;
  Element element = Element::boolean;

  std::ptrdiff_t size() const { return static_cast<std::ptrdiff_t>(element.size()); }
  char* at(std::size_t index) const { return data + static_cast<std::ptrdiff_t>(index) * stride; }
  Operand from(std::size_t index) const { return {at(index), stride, element}; }
  // The real parts for 0, and the imaginary parts for 1.
  Operand component(int k) const {
    return {data + k * element.component_size, stride, element.component()};
  }
};

inline constexpr std::size_t max_operands = 4;

// Threads get elements in multiples of this.
inline constexpr std::size_t least_to_share = 4096;

// Rough costs in nanoseconds per element, for choosing the number of threads.
namespace cost {
inline constexpr double streaming = 0.04, table = 0.2, float64 = 1.5;
}

// Takes pointers to `n` contiguous elements of each operand, and the index of the first.
using RunKernel = FunctionRef<Flags(char* const* data, std::size_t n, std::size_t index)>;

Flags for_each_of_many_runs(std::span<const Operand> operands, std::size_t inputs, std::size_t n,
                            double cost_each, RunKernel kernel);

// The first `inputs` operands are read and the rest written. An output may be an input, or trail
// one in memory.
template <class Kernel>
Flags for_each_run(std::span<const Operand> operands, std::size_t inputs, std::size_t n,
                   double cost_each, const Kernel& kernel) {
  char* data[max_operands];
  bool direct = n - 1 < least_to_share;
  for (std::size_t k = 0; k < operands.size(); ++k) {
    data[k] = operands[k].data;
    direct &= (n == 1) | (operands[k].stride == operands[k].size());
  }
  return direct ? kernel(data, n, 0)
                : for_each_of_many_runs(operands, inputs, n, cost_each, kernel);
}

}  // namespace narrowfloat::runtime
