// Runs a unit over a tile. Rows and columns beyond the last work on whatever the tile holds, and
// nobody reads their totals.
#include "kernels/emulated/cdna3.hpp"
#include "kernels/emulated/float32_units.hpp"
#include "kernels/emulated/nvidia.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// The function that advances `rows_together` vectors of totals, from a tile's `row` and `column`.
auto adding_function(const Adder& adder) {
  switch (adder.method) {
    case Method::cdna3: return add_as_cdna3<1>;
    case Method::cdna3_fp8: return add_as_cdna3<2>;
    case Method::cdna2: return add_in_float32<Method::cdna2>;
    case Method::fma: return add_in_float32<Method::fma>;
    default: return adder.products_per_term == 1 ? add_as_nvidia<true> : add_as_nvidia<false>;
  }
}

void accumulate(const Adder& adder, const Operand& left, Range rows, const Operand& right,
                Range columns, Range steps, Tile& tile) {
  const bool in_floats = adder.method == Method::cdna2 || adder.method == Method::fma;
  if (in_floats) {
    copy_floats(adder, left, rows, steps, tile.left_floats);
    copy_floats(adder, right, columns, steps, tile.right_floats);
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
