// Runs a unit over a tile. Rows and columns beyond the last work on whatever the tile holds, and
// nobody reads their totals.
#include "kernels/emulated/cdna2.hpp"
#include "kernels/emulated/cdna3.hpp"
#include "kernels/emulated/nvidia.hpp"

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

void add_fused(const Adder&, std::size_t steps, std::size_t row, std::size_t column, Tile& tile) {
  const Factors factors(tile, row, column);
  F64 totals[rows_together];
  each_row([&](auto r) { totals[r] = load<F64>(&tile.totals[row + r][column]); });
  for (std::size_t k = 0; k < steps; ++k) {
    each_row([&](auto r) { totals[r] = fused_add(factors.product(k, r), totals[r]); });
  }
  each_row([&](auto r) { store(&tile.totals[row + r][column], totals[r]); });
}

// The function that advances `rows_together` vectors of totals, from a tile's `row` and `column`.
auto adding_function(const Adder& adder) {
  switch (adder.method) {
    case Method::cdna3: return add_as_cdna3<1>;
    case Method::cdna3_fp8: return add_as_cdna3<2>;
    case Method::cdna2: return add_as_cdna2;
    case Method::fma: return add_fused;
    default: return adder.products_per_term == 1 ? add_as_nvidia<true> : add_as_nvidia<false>;
  }
}

void accumulate(const Adder& adder, const Operand& left, Range rows, const Operand& right,
                Range columns, Range steps, Tile& tile) {
  const bool in_floats = adder.method == Method::cdna2;
  if (in_floats) {
    copy_floats(left, rows, steps, tile.left_floats);
    copy_floats(right, columns, steps, tile.right_floats);
  } else {
    decode(adder, left, rows, steps, tile.left);
    decode(adder, right, columns, steps, tile.right);
  }
  const auto add = adding_function(adder);
  for (std::size_t column = 0; column < columns.count; column += in_floats ? lanes<float> : width) {
    for (std::size_t row = 0; row < rows.count; row += rows_together) {
      add(adder, steps.count, row, column, tile);
    }
  }
}

void promote(const Operand& left, Range rows, const Operand& right, Range columns, std::size_t step,
             Tile& tile) {
  const auto scales = [=](const Operand& operand, std::size_t line, std::size_t count) {
    if (!operand.promotion_scales) return two_to(0);
    return load_floats(operand.promotion_scales + step / operand.block * operand.lines + line,
                       count);
  };
  for (std::size_t row = 0; row < rows.count; ++row) {
    const double left_scale = scales(left, rows.first + row, 1)[0];
    for (std::size_t column = 0; column < columns.count; column += width) {
      const F64 scale = round_to_float32(
          left_scale * scales(right, columns.first + column, columns.count - column));
      double* promoted = &tile.promoted[row][column];
      store(promoted, fused_add(scale * load<F64>(&tile.totals[row][column]), load<F64>(promoted)));
    }
  }
}

constexpr Kernels emulated_kernels{accumulate, promote};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat::emulated {
NARROWFLOAT_EXPORT_KERNELS(Kernels, NARROWFLOAT_TARGET::emulated_kernels);
}
