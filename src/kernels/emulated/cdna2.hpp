// AMD's CDNA2, which adds four products in pairs. It works in float32, without subnormals.
#pragma once

#include "kernels/emulated/lanes.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

constexpr std::size_t cdna2_group = 4;

// A subnormal becomes a zero of its sign.
NARROWFLOAT_INLINE F32 flushed(F32 x) {
  const U32 bits = as<U32>(x);
  const U32 is_tiny = as<U32>((bits & Carrier<U32>::infinity) == 0);
  return as<F32>(bits & ~(is_tiny >> 1));
}

// A subnormal factor becomes a positive zero, as do those that fill the last group.
void copy_floats(const Operand& operand, Range lines, Range steps, float (*to)[tile_side]) {
  const auto least = static_cast<float>(two_to(operand.least_exponent)[0]);
  for (std::size_t k = 0; k < steps.count; ++k) {
    const float* from = operand.elements + (steps.first + k) * operand.lines + lines.first;
    for (std::size_t i = 0; i < lines.count; ++i) {
      to[k][i] = __builtin_fabsf(from[i]) < least ? 0 : from[i];
    }
  }
  for (std::size_t k = steps.count; k % cdna2_group; ++k) std::memset(to[k], 0, sizeof to[k]);
}

// Advances vectors of `lanes<float>` totals.
void add_as_cdna2(const Adder&, std::size_t steps, std::size_t row, std::size_t column,
                  Tile& tile) {
  F32 totals[rows_together] = {};
  each_row([&](auto r) {
    float values[lanes<float>];
    for (std::size_t i = 0; i < lanes<float>; ++i) {
      values[i] = static_cast<float>(tile.totals[row + r][column + i]);
    }
    totals[r] = load<F32>(values);
  });
  for (std::size_t k = 0; k < steps; k += cdna2_group) {
    each_row([&](auto r) {
      const auto product = [&](std::size_t at) {
        return flushed(tile.left_floats[at][row + r] * load<F32>(&tile.right_floats[at][column]));
      };
      const auto pair = [&](std::size_t at) { return flushed(product(at) + product(at + 1)); };
      totals[r] = flushed(totals[r] + flushed(pair(k) + pair(k + 2)));
    });
  }
  each_row([&](auto r) {
    for (std::size_t i = 0; i < lanes<float>; ++i) tile.totals[row + r][column + i] = totals[r][i];
  });
}

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET
