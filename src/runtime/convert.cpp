#include "runtime/convert.hpp"

#include <algorithm>
#include <numeric>

#include "kernels/elementwise/interface.hpp"
#include "runtime/dispatch.hpp"

namespace narrowfloat::runtime {
namespace {

Flags convert_by_table(const Conversion& conversion, const Operand& from, const Operand& to,
                       std::size_t n) {
  constexpr std::size_t entries = 256, group = 16;
  std::uint8_t codes[entries], results[entries], flags[entries] = {};
  std::iota(codes, codes + entries, 0);
  const auto fill = [&](std::size_t first, std::size_t count) {
    return kernels<CastKernels>().convert(conversion, codes + first, results + first, count, 0);
  };
  bool any_flags = false;
  for (std::size_t first = 0; first < entries; first += group) {
    if (fill(first, group) == 0) continue;
    any_flags = true;
    for (std::size_t i = first; i < first + group; ++i)
      flags[i] = static_cast<std::uint8_t>(fill(i, 1));
  }
  const Operand operands[] = {from, to};
  return for_each_run(operands, 1, n, cost::streaming,
                      [&](char* const* data, std::size_t count, std::size_t) {
                        return kernels<OperationKernels>().look_up_bytes(
                            results, any_flags ? flags : nullptr, data[0], data[1], count);
                      });
}

Flags convert_to_complex(const Operand& from, const Operand& to, std::size_t n) {
  alignas(64) char buffer[8192];
  const Operand reals{buffer, to.element.component_size, to.element.component()};
  const std::size_t size = reals.element.size(), block = sizeof buffer / size;
  Flags flags = 0;
  for (std::size_t first = 0; first < n; first += block) {
    const std::size_t count = std::min(block, n - first);
    flags |= convert(from.from(first), reals, count);
    kernels<CopyKernels>().scatter_with_zeros(buffer, to.at(first), to.stride, count, size);
  }
  return flags;
}

}  // namespace

Flags convert_by(CastRoute route, const Conversion& conversion, const Operand& from,
                 const Operand& to, std::size_t n, std::uint64_t first_index) {
  if (route == CastRoute::byte_table) return convert_by_table(conversion, from, to, n);
  const Operand operands[] = {from, to};
  const double cost_each = cost::streaming * static_cast<double>(from.size() + to.size()) / 4;
  return for_each_run(operands, 1, n, std::max(cost_each, cost::streaming),
                      [&](char* const* data, std::size_t count, std::size_t index) {
                        return kernels<CastKernels>().convert_by(
                            route, conversion, data[0], data[1], count, first_index + index);
                      });
}

Flags convert(const Operand& from, const Operand& to, std::size_t n, RoundingOptions options,
              std::uint64_t seed, std::uint64_t first_index) {
  if (to.element.is_complex()) return convert_to_complex(from, to, n);
  const Operand source = from.component(0);
  const Conversion conversion{source.element, to.element, options, seed};
  return convert_by(choose_route(conversion, n), conversion, source, to, n, first_index);
}

void read_doubles(const Operand& from, double* to, std::size_t n) {
  convert(from, {reinterpret_cast<char*>(to), sizeof(double), Element::float64}, n);
}

}  // namespace narrowfloat::runtime
