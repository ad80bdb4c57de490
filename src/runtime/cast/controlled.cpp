#include "runtime/cast/controlled.hpp"

#include <algorithm>

#include "runtime/cast/convert.hpp"
#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::runtime {
namespace {

constexpr std::size_t block = 1024;

// The type in which values are rounded. In float32 the Rounder reads only 31 random bits.
Element::Kind carrier_of(const Conversion& conversion, int random_bits) {
  if (can_take(CastRoute::through_long_double, conversion)) return Element::long_double;
  const bool float32_serves = can_take(CastRoute::through_float32, conversion) &&
                              conversion.to.kind != Element::float64 && random_bits < 32;
  return float32_serves ? Element::float32 : Element::float64;
}

// Casts up to `block` contiguous elements.
Flags convert_block(const Conversion& conversion, const std::optional<Precision>& precision,
                    Element::Kind carrier, const void* from, const std::uint32_t* random, void* to,
                    std::size_t n) {
  const PrecisionKernels& rounders = kernels<PrecisionKernels>();
  const auto cast = kernels<CastKernels>().convert;
  alignas(64) char values[block * sizeof(LongDouble)];
  if (conversion.from.kind != carrier || conversion.to.is_integer()) {
    cast({conversion.from, carrier}, from, values, n, 0);
    from = values;
  }
  if (precision) {
    const bool is_direct = conversion.to.kind == carrier;
    const Flags flags = rounders.round_to(*precision, conversion.options, carrier, from, random,
                                          is_direct ? to : values, n);
    if (!is_direct) cast({carrier, conversion.to}, values, to, n, 0);
    return flags;
  }
  if (!conversion.to.is_integer())
    return rounders.encode({carrier, conversion.to, conversion.options}, from, random, to, n);
  rounders.round_to_whole(carrier, values, random, n);
  const RoundingOptions exact{Rounding::toward_zero, conversion.options.saturate};
  return cast({carrier, conversion.to, exact}, values, to, n, 0);
}

// Whether an ordinary cast gives the same, because it has nothing to round.
bool is_exact(const Conversion& conversion) {
  return can_take(CastRoute::copy_codes, conversion) ||
         (!conversion.from.is_inexact() && conversion.to.is_integer());
}

}  // namespace

Flags convert_controlled(std::span<const Operand> operands, std::size_t n,
                         const CastControl& control, std::uint64_t first_index) {
  const Operand &from = operands.front(), &to = operands.back();
  const std::size_t inputs = operands.size() - 1;
  const bool has_given_bits = inputs == 2;
  const int random_bits = has_given_bits ? operands[1].element.bits : control.random_bits;
  const Conversion conversion{from.element, to.element, control.options};
  if (!control.precision && (random_bits == 0 || is_exact(conversion)))
    return convert(from, to, n, control.options, control.seed, first_index);

  const PrecisionKernels& rounders = kernels<PrecisionKernels>();
  const Element::Kind carrier = carrier_of(conversion, random_bits);
  const bool is_stochastic = control.options.rounding == Rounding::stochastic;
  const bool needs_blocks =
      is_stochastic || from.element.kind != carrier || to.element.kind != carrier;
  const auto kernel = [&](char* const* data, std::size_t count, std::size_t index) {
    if (!needs_blocks) {
      return rounders.round_to(*control.precision, control.options, carrier, data[0], nullptr,
                               data[1], count);
    }
    alignas(64) std::uint32_t random[block + PrecisionKernels::random_padding];
    Flags flags = 0;
    for (std::size_t first = 0; first < count; first += block) {
      const std::size_t length = std::min(block, count - first);
      const auto at = [&](std::size_t k) { return data[k] + first * operands[k].element.size(); };
      if (has_given_bits) {
        rounders.read_bits(operands[1].element, at(1), random, length);
      } else if (is_stochastic) {
        rounders.draw_bits(control.seed, first_index + index + first,
                           random_bits ? random_bits : 32, random, length);
      }
      std::fill_n(random + length, PrecisionKernels::random_padding, 0);
      flags |=
          convert_block(conversion, control.precision, carrier, at(0), random, at(inputs), length);
    }
    return flags;
  };
  return for_each_run(operands, inputs, n, cost::table, kernel);
}

}  // namespace narrowfloat::runtime
