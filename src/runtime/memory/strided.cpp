#include "runtime/memory/strided.hpp"

#include <algorithm>

#include "runtime/processor/dispatch.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::runtime {
namespace {

// All operands' buffers fit in the first-level cache together.
constexpr std::size_t buffer_bytes = 8192;

constexpr std::size_t streaming_bytes = 48 << 20;

constexpr double cost_of_striding = 0.15;

Flags run_buffered(std::span<const Operand> operands, std::size_t inputs, std::size_t begin,
                   std::size_t end, RunKernel kernel) {
  const CopyKernels& copy = kernels<CopyKernels>();
  std::size_t widest = 1;
  for (const Operand& operand : operands) widest = std::max(widest, operand.element.size());
  const std::size_t block = buffer_bytes / widest;

  alignas(64) char buffers[max_operands][buffer_bytes];
  char* data[max_operands];
  Flags flags = 0;
  for (std::size_t index = begin; index < end; index += block) {
    const std::size_t count = std::min(block, end - index);
    for (std::size_t k = 0; k < operands.size(); ++k) {
      const Operand& operand = operands[k];
      const bool contiguous = operand.stride == operand.size();
      data[k] = contiguous ? operand.at(index) : buffers[k];
      if (!contiguous && k < inputs && (operand.stride != 0 || index == begin)) {
        copy.gather(operand.at(index), operand.stride, buffers[k], count, operand.element.size());
      }
    }
    flags |= kernel(data, count, index);
    for (std::size_t k = inputs; k < operands.size(); ++k) {
      const Operand& operand = operands[k];
      if (data[k] != buffers[k]) continue;
      copy.scatter(buffers[k], operand.at(index), operand.stride, count, operand.element.size());
    }
  }
  return flags;
}

// For an output too large for any cache. Non-temporal stores save reading it before it is written.
Flags run_streaming(std::span<const Operand> operands, std::size_t begin, std::size_t end,
                    RunKernel kernel) {
  const CopyKernels& copy = kernels<CopyKernels>();
  const Operand& out = operands.back();
  const std::size_t size = out.element.size(), block = 1024;
  alignas(64) char buffer[block * 16];
  char* data[max_operands];
  Flags flags = 0;
  // The first block ends on a cache-line boundary, so that later blocks are aligned.
  std::size_t count = block - reinterpret_cast<std::uintptr_t>(out.at(begin)) % 64 / size;
  for (std::size_t index = begin; index < end; index += count, count = block) {
    count = std::min(count, end - index);
    for (std::size_t k = 0; k < operands.size(); ++k) data[k] = operands[k].at(index);
    data[operands.size() - 1] = buffer;
    flags |= kernel(data, count, index);
    copy.copy_streaming(buffer, out.at(index), count * size);
  }
  copy.finish_streaming();
  return flags;
}

// NumPy lets an output trail an input, as in a[:-1] = a[1:], because its loops run in order.
bool depends_on_order(std::span<const Operand> operands, std::size_t inputs, std::size_t n) {
  const auto first_byte = [n](const Operand& x) { return std::min(x.data, x.at(n - 1)); };
  const auto end_byte = [n](const Operand& x) { return std::max(x.data, x.at(n - 1)) + x.size(); };
  for (const Operand& out : operands.subspan(inputs)) {
    if (std::abs(out.stride) < out.size()) return true;
    for (const Operand& in : operands.first(inputs)) {
      const bool same = in.data == out.data && in.stride == out.stride;
      if (!same && first_byte(in) < end_byte(out) && first_byte(out) < end_byte(in)) return true;
    }
  }
  return false;
}

}  // namespace

Flags for_each_of_many_runs(std::span<const Operand> operands, std::size_t inputs, std::size_t n,
                            double cost_each, RunKernel kernel) {
  if (n == 0) return 0;
  bool contiguous = true;
  for (const Operand& operand : operands) {
    if (n == 1 || operand.stride == operand.size()) continue;
    contiguous = false;
    if (operand.stride != 0) cost_each += cost_of_striding;
  }
  std::size_t bytes_each = 0;
  for (const Operand& operand : operands) bytes_each += operand.element.size();
  // An output that is also an input is in the cache already.
  const bool streams = n * bytes_each >= streaming_bytes && inputs + 1 == operands.size() &&
                       std::ranges::count(operands, operands.back().data, &Operand::data) == 1;
  const auto run = [&](std::size_t begin, std::size_t end) {
    if (!contiguous) return run_buffered(operands, inputs, begin, end, kernel);
    if (streams) return run_streaming(operands, begin, end, kernel);
    char* data[max_operands];
    for (std::size_t k = 0; k < operands.size(); ++k) data[k] = operands[k].at(begin);
    return kernel(data, end - begin, begin);
  };

  constexpr std::size_t grain = least_to_share;
  const std::size_t threads = n > grain ? threads_worth(cost_each * static_cast<double>(n)) : 1;
  if (threads == 1 || depends_on_order(operands, inputs, n)) return run(0, n);
  // Each thread gets several pieces, in case another starts late. Pieces that run at the same time
  // lie far apart, because threads that fault on the same huge page each zero a page of their own.
  constexpr std::size_t pieces_each = 8;
  const std::size_t pieces = pieces_each * threads, piece = (n / pieces / grain + 1) * grain;
  return parallel_for(pieces, threads, [&](std::size_t task) {
    const std::size_t begin = (task % threads * pieces_each + task / threads) * piece;
    return begin < n ? run(begin, std::min(n, begin + piece)) : 0;
  });
}

}  // namespace narrowfloat::runtime
