// Each lane follows one total. All of it is done in float64, where products and the sums of cut
// terms are exact, and where infinities and NaNs spread as they do in the hardware.
#include <limits>

#include "kernels/emulated/interface.hpp"
#include "simd/simd.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

using namespace emulated;
using Bits = Carrier<U64>;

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

NARROWFLOAT_INLINE F64 load_floats(const float* from, std::size_t count) {
  typedef float Floats __attribute__((vector_size(vector_bytes / 2)));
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

// What the unit keeps of a sum.
class TotalFormat {
 public:
  explicit TotalFormat(const Adder& adder)
      : is_float16_(adder.float16_total),
        least_normal_(two_to(is_float16_ ? -14 : -126)),
        overflow_(two_to(is_float16_ ? 16 : 128)),
        last_place_(two_to(is_float16_ ? -10 : -adder.kept_bits)) {}

  NARROWFLOAT_INLINE F64 power(F64 total) const {
    return total == 0 ? F64{} : power_of(total, least_normal_);
  }

  NARROWFLOAT_INLINE F64 round(F64 sum) const {
    const F64 unit = power_of(sum, least_normal_) * last_place_;
    // Adding this leaves no bits below `unit`, so the processor rounds there, to nearest even.
    const F64 rounder = unit * 0x1.8p52;
    const F64 kept =
        is_float16_ ? sum + rounder - rounder : truncate(sum * reciprocal_of_power(unit)) * unit;
    const F64 magnitude = as<F64>(as<U64>(kept) & Bits::magnitude);
    return magnitude >= overflow_ ? kept * std::numeric_limits<double>::infinity() : kept;
  }

 private:
  bool is_float16_;
  F64 least_normal_, overflow_, last_place_;
};

// Advances `rows_together` vectors of totals, from the tile's `row` and `column`.
template <bool single_products>
void add_groups(const Adder& adder, std::size_t steps, std::size_t row, std::size_t column,
                Tile& tile) {
  const Step *left = tile.left[row / panel_lines], *right = tile.right[column / panel_lines];
  const std::size_t left_line = row % panel_lines, right_line = column % panel_lines;
  const std::size_t per_term = single_products ? 1 : adder.products_per_term;
  const TotalFormat format(adder);
  const F64 least = two_to(adder.least_exponent), last_place = two_to(-adder.fraction_bits);
  const auto each_row = [](auto body) __attribute__((always_inline)) {
#pragma GCC unroll 4
    for (std::size_t r = 0; r < rows_together; ++r) body(r);
  };

  F64 totals[rows_together], greatest[rows_together], per_unit[rows_together], sums[rows_together];
  each_row([&](auto r) { totals[r] = load<F64>(&tile.totals[row + r][column]); });
  for (std::size_t first = 0; first < steps; first += adder.group) {
    const std::size_t end = lane_min(steps, first + adder.group);
    each_row([&](auto r) { greatest[r] = least; });
    for (std::size_t k = first; k < end; ++k) {
      const F64 powers = load<F64>(right[k].powers + right_line);
      each_row([&](auto r) {
        greatest[r] = lane_max(greatest[r], left[k].powers[left_line + r] * powers);
      });
    }
    // Terms are counted in units of the last place that the group keeps.
    each_row([&](auto r) {
      per_unit[r] =
          reciprocal_of_power(lane_max(greatest[r], format.power(totals[r])) * last_place);
      sums[r] = truncate(totals[r] * per_unit[r]);
    });
    for (std::size_t k = first; k < end; k += per_term) {
      each_row([&](auto r) {
        const auto product = [&](std::size_t at) {
          return left[at].values[left_line + r] * load<F64>(right[at].values + right_line);
        };
        F64 term = product(k);
        for (std::size_t i = 1; i < per_term && k + i < end; ++i) term += product(k + i);
        sums[r] += truncate(term * per_unit[r]);
      });
    }
    each_row([&](auto r) { totals[r] = format.round(sums[r] * reciprocal_of_power(per_unit[r])); });
  }
  // Adding zero makes a zero positive, as the unit's are.
  each_row([&](auto r) { store(&tile.totals[row + r][column], totals[r] + 0.0); });
}

// Rows and columns beyond the last work on whatever the tile holds, and nobody reads their totals.
void accumulate(const Adder& adder, const Operand& left, Range rows, const Operand& right,
                Range columns, Range steps, Tile& tile) {
  decode(adder, left, rows, steps, tile.left);
  decode(adder, right, columns, steps, tile.right);
  const auto add = adder.products_per_term == 1 ? add_groups<true> : add_groups<false>;
  for (std::size_t column = 0; column < columns.count; column += width) {
    for (std::size_t row = 0; row < rows.count; row += rows_together) {
      add(adder, steps.count, row, column, tile);
    }
  }
}

constexpr Kernels emulated_kernels{accumulate};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat::emulated {
NARROWFLOAT_EXPORT_KERNELS(Kernels, NARROWFLOAT_TARGET::emulated_kernels);
}
