// The units whose every step rounds to float32: a chain of fused multiply-adds, and AMD's CDNA2,
// which adds four products in pairs and has no subnormals.
#pragma once

#include "kernels/emulated/lanes.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// What a fused multiply-add in float32 gives. The sum is first rounded to odd in float64, so that
// the second rounding is that of the exact sum.
NARROWFLOAT_INLINE F64 fused_add(F64 product, F64 total) {
  const F64 sum = product + total, of_total = sum - product;
  const F64 error = (product - (sum - of_total)) + (total - of_total);
  const F64 outward = error * sum;  // NaN if the sum is not finite
  const U64 is_cut = as<U64>(outward > 0), is_raised = as<U64>(outward < 0);
  return round_to_float32(as<F64>((as<U64>(sum) + is_raised) | ((is_cut | is_raised) & 1)));
}

// Unlike `multiply_add`, this rounds once on every processor.
NARROWFLOAT_INLINE F32 fused_multiply_add(float a, F32 b, F32 c) {
#if defined(__FMA__) || defined(__aarch64__)
  return [=]<std::size_t... i>(std::index_sequence<i...>) {
    return F32{__builtin_fmaf(a, b[i], c[i])...};
  }(std::make_index_sequence<lanes<float>>{});
#else
  float factors[lanes<float>], totals[lanes<float>];
  store(factors, b);
  store(totals, c);
  for (std::size_t i = 0; i < lanes<float>; i += width) {
    const F64 sum =
        fused_add(double{a} * load_floats(factors + i, width), load_floats(totals + i, width));
    store(totals + i, __builtin_convertvector(sum, Floats));
  }
  return load<F32>(totals);
#endif
}

// A subnormal becomes a zero of its sign.
NARROWFLOAT_INLINE F32 flushed(F32 x) {
  const U32 bits = as<U32>(x);
  const U32 is_tiny = as<U32>((bits & Carrier<U32>::infinity) == 0);
  return as<F32>(bits & ~(is_tiny >> 1));
}

// In CDNA2 a subnormal factor becomes a positive zero, as do those that fill the last group.
void copy_floats(const Adder& adder, const Operand& operand, Range lines, Range steps,
                 float (*to)[tile_side]) {
  const float least =
      adder.method == Method::cdna2 ? static_cast<float>(two_to(operand.least_exponent)[0]) : 0;
  for (std::size_t k = 0; k < steps.count; ++k) {
    const float* from = operand.elements + (steps.first + k) * operand.lines + lines.first;
    for (std::size_t i = 0; i < lines.count; ++i) {
      to[k][i] = __builtin_fabsf(from[i]) < least ? 0 : from[i];
    }
  }
  for (std::size_t k = steps.count; k % adder.group; ++k) std::memset(to[k], 0, sizeof to[k]);
}

// Advances vectors of `lanes<float>` totals.
template <Method method>
void add_in_float32(const Adder&, std::size_t steps, std::size_t row, std::size_t column,
                    Tile& tile) {
  F32 totals[rows_together] = {};
  each_row([&](auto r) {
    float values[lanes<float>];
    for (std::size_t i = 0; i < lanes<float>; ++i) {
      values[i] = static_cast<float>(tile.totals[row + r][column + i]);
    }
    totals[r] = load<F32>(values);
  });
  const auto right = [&](std::size_t at) { return load<F32>(&tile.right_floats[at][column]); };
  for (std::size_t k = 0; k < steps; k += method == Method::fma ? 1 : 4) {
    each_row([&](auto r) {
      const auto left = [&](std::size_t at) { return tile.left_floats[at][row + r]; };
      if constexpr (method == Method::fma) {
        totals[r] = fused_multiply_add(left(k), right(k), totals[r]);
      } else {
        const auto product = [&](std::size_t at) { return flushed(left(at) * right(at)); };
        const auto pair = [&](std::size_t at) { return flushed(product(at) + product(at + 1)); };
        totals[r] = flushed(totals[r] + flushed(pair(k) + pair(k + 2)));
      }
    });
  }
  each_row([&](auto r) {
    for (std::size_t i = 0; i < lanes<float>; ++i) tile.totals[row + r][column + i] = totals[r][i];
  });
}

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET
