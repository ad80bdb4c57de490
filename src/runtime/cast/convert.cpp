#include "runtime/cast/convert.hpp"

#include <algorithm>

#include "runtime/cast/cast_tables.hpp"
#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::runtime {
namespace {

Flags convert_by_table(const Conversion& conversion, const Operand& from, const Operand& to,
                       std::size_t n) {
  const CastTable& table = table_for(conversion);
  const Operand operands[] = {from, to};
  return for_each_run(
      operands, 1, n, cost::streaming, [&](char* const* data, std::size_t count, std::size_t) {
        return kernels<CastKernels>().look_up(table, to.element.size(), data[0], data[1], count);
      });
}

// Searching the cache of tables takes as long as a very short cast, so short casts skip it.
bool may_repay_a_table(const Conversion& conversion, std::size_t n) {
  return n >= 64 && can_take(CastRoute::byte_table, conversion) &&
         conversion.to.family != Family::boolean &&
         conversion.to.size() <= kernels<CastKernels>().widest_looked_up;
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

Flags convert_both_parts(const Operand& from, const Operand& to, std::size_t n) {
  Operand from_part = from.component(0), to_part = to.component(0);
  if (from.stride != from.size() || to.stride != to.size())
    return convert(from_part, to_part, n) | convert(from.component(1), to.component(1), n);
  from_part.stride /= 2, to_part.stride /= 2;
  return convert(from_part, to_part, 2 * n);
}

void test_both_parts(const Operand& from, const Operand& to, std::size_t n) {
  constexpr std::size_t block = 2048;
  char parts[2 * block], either[block];
  const Operand truths{parts, 1, Element::boolean};
  for (std::size_t first = 0; first < n; first += block) {
    const std::size_t count = std::min(block, n - first);
    convert(from.from(first).component(0), truths, count);
    convert(from.from(first).component(1), truths.from(block), count);
    for (std::size_t i = 0; i < count; ++i) either[i] = parts[i] | parts[block + i];
    kernels<CopyKernels>().scatter(either, to.at(first), to.stride, count, 1);
  }
}

}  // namespace

void wrap_integers(const Operand& from, const Operand& to, std::size_t n) {
  const Operand operands[] = {from, to};
  for_each_run(operands, 1, n, cost::streaming,
               [&](char* const* data, std::size_t count, std::size_t) {
                 return kernels<CastKernels>().wrap_integers(from.element, to.element, data[0],
                                                             data[1], count),
                        Flags{0};
               });
}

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
  if (to.element.is_complex())
    return (from.element.is_complex() ? convert_both_parts : convert_to_complex)(from, to, n);
  if (from.element.is_complex() && to.element.family == Family::boolean)
    return test_both_parts(from, to, n), 0;
  const Operand source = from.component(0);
  const Conversion conversion{source.element, to.element, options, seed};
  const std::size_t served =
      may_repay_a_table(conversion, n) ? count_toward_table(conversion, n) : 0;
  return convert_by(choose_route(conversion, served), conversion, source, to, n, first_index);
}

Flags convert_rows(const Operand& from, std::ptrdiff_t from_pitch, const Operand& to,
                   std::ptrdiff_t to_pitch, std::size_t rows, std::size_t width) {
  if (from.at(width) == from.data + from_pitch && to.at(width) == to.data + to_pitch)
    return convert(from, to, rows * width);
  const Operand from_column{from.data, from_pitch, from.element},
      to_column{to.data, to_pitch, to.element};
  Flags flags = 0;
  // A call costs as much as twenty strided elements, so very short rows are cast column by column.
  if (width < 16 && rows > width) {
    for (std::size_t j = 0; j < width; ++j)
      flags |=
          convert({from.at(j), from_pitch, from.element}, {to.at(j), to_pitch, to.element}, rows);
    return flags;
  }
  for (std::size_t i = 0; i < rows; ++i) {
    flags |= convert({from_column.at(i), from.stride, from.element},
                     {to_column.at(i), to.stride, to.element}, width);
  }
  return flags;
}

Flags write_doubles(const double* from, const Operand& to, std::size_t n) {
  char* const data = reinterpret_cast<char*>(const_cast<double*>(from));
  return convert({data, sizeof(double), Element::float64}, to, n);
}

void read_doubles(const Operand& from, double* to, std::size_t n) {
  convert(from, {reinterpret_cast<char*>(to), sizeof(double), Element::float64}, n);
}

}  // namespace narrowfloat::runtime
