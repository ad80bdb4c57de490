// What the units share. Each lane follows one total in float64, where products and the sums of cut
// terms are exact, and where infinities and NaNs spread as they do in the hardware.
#pragma once

#include "kernels/emulated/interface.hpp"
#include "simd/simd.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

using namespace emulated;
using Bits = Carrier<U64>;
typedef float Floats __attribute__((vector_size(vector_bytes / 2)));

constexpr std::size_t width = lanes<double>;
constexpr std::size_t rows_together = 4;  // so that no addition waits for the one before
// What infinities and NaNs count as: above every number, and with a finite square.
constexpr int greatest_exponent = 200;

NARROWFLOAT_INLINE F64 two_to(int exponent) {
  return as<F64>(splat<U64>(Bits::power_of_two(exponent)));
}

NARROWFLOAT_INLINE F64 reciprocal_of_power(F64 power) {
  return as<F64>(2 * Bits::power_of_two(0) - as<U64>(power));
}

// Two to the exponent of `x`, but no less than `least`.
NARROWFLOAT_INLINE F64 power_of(F64 x, F64 least) {
  return lane_min(lane_max(as<F64>(as<U64>(x) & Bits::infinity), least), two_to(greatest_exponent));
}

// Compilers make one instruction of this, where the processor has it.
NARROWFLOAT_INLINE F64 truncate(F64 x) {
  return [=]<std::size_t... i>(std::index_sequence<i...>) {
    return F64{__builtin_trunc(x[i])...};
  }(std::make_index_sequence<width>{});
}

NARROWFLOAT_INLINE F64 round_to_float32(F64 x) {
  return __builtin_convertvector(__builtin_convertvector(x, Floats), F64);
}

NARROWFLOAT_INLINE F64 load_floats(const float* from, std::size_t count) {
  if (count >= width) return __builtin_convertvector(load<Floats>(from), F64);
  F64 values{};
  for (std::size_t i = 0; i < count; ++i) values[i] = from[i];
  return values;
}

void decode(const Adder& adder, const Operand& operand, Range lines, Range steps,
            Tile::Panels& panels) {
  const F64 least = two_to(operand.least_exponent);
  const F64 least_scale = two_to(operand.least_scale_exponent);
  for (std::size_t k = 0; k < steps.count; ++k) {
    const std::size_t at = steps.first + k;
    const float* elements = operand.elements + at * operand.lines + lines.first;
    const float* scales = operand.scales;
    if (scales) scales += at / operand.block * operand.lines + lines.first;
    for (std::size_t line = 0; line < lines.count; line += width) {
      F64 value = load_floats(elements + line, lines.count - line);
      // A term of several products has the exponent of its scales alone.
      F64 power = adder.products_per_term == 1 ? power_of(value, least) : two_to(0);
      if (scales) {
        const F64 scale = load_floats(scales + line, lines.count - line);
        value *= scale;
        power = lane_min(power * power_of(scale, least_scale), two_to(greatest_exponent));
      }
      Step& step = panels[line / panel_lines][k];
      store(step.values + line % panel_lines, value);
      store(step.powers + line % panel_lines, value == 0 ? F64{} : power);
    }
  }
}

template <class Body>
NARROWFLOAT_INLINE void each_row(Body body) {
#pragma GCC unroll 4
  for (std::size_t r = 0; r < rows_together; ++r) body(r);
}

// The decoded factors of `rows_together` vectors of totals, from a tile's `row` and `column`.
class Factors {
 public:
  Factors(const Tile& tile, std::size_t row, std::size_t column)
      : left_(tile.left[row / panel_lines]),
        right_(tile.right[column / panel_lines]),
        left_line_(row % panel_lines),
        right_line_(column % panel_lines) {}

  NARROWFLOAT_INLINE F64 product(std::size_t step, std::size_t r, double times = 1) const {
    return left_[step].values[left_line_ + r] *
           (load<F64>(right_[step].values + right_line_) * times);
  }

  // Two to the exponent that the unit sees in a product.
  NARROWFLOAT_INLINE F64 power(std::size_t step, std::size_t r) const {
    return left_[step].powers[left_line_ + r] * load<F64>(right_[step].powers + right_line_);
  }

 private:
  const Step *left_, *right_;
  std::size_t left_line_, right_line_;
};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET
