// AMD's CDNA3, which adds a group's products first, and then adds that sum to the total.
#pragma once

#include "kernels/emulated/lanes.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// The greatest multiple of `unit`, a power of two, that is not above `x`.
NARROWFLOAT_INLINE F64 floor_to(F64 x, F64 unit) {
  const F64 count = x * reciprocal_of_power(unit);
  return unit * [=]<std::size_t... i>(std::index_sequence<i...>) {
    return F64{__builtin_floor(count[i])...};
  }(std::make_index_sequence<width>{});
}

// With fp8 there are two `parts`: the even products and the odd ones are lined up apart.
template <std::size_t parts>
void add_as_cdna3(const Adder& adder, std::size_t steps, std::size_t row, std::size_t column,
                  Tile& tile) {
  // A product times this overflows float64 just when the product overflows float32.
  constexpr double to_top = 0x1p896;
  const Factors factors(tile, row, column);
  const F64 last_place = two_to(-adder.fraction_bits), least_normal = two_to(-126);

  for (std::size_t first = 0; first < steps; first += adder.group) {
    const std::size_t end = lane_min(steps, first + adder.group);
    F64 greatest[parts][rows_together], sums[parts][rows_together];
    for (std::size_t part = 0; part < parts; ++part) {
      F64 power[rows_together], per_unit[rows_together], count[rows_together] = {};
      each_row([&](auto r) { power[r] = two_to(-300); });
      for (std::size_t k = first + part; k < end; k += parts) {
        each_row([&](auto r) { power[r] = lane_max(power[r], factors.power(k, r)); });
      }
      each_row([&](auto r) {
        greatest[part][r] = lane_min(power[r], two_to(128));
        per_unit[r] = reciprocal_of_power(greatest[part][r] * last_place) * (1 / to_top);
      });
      for (std::size_t k = first + part; k < end; k += parts) {
        each_row(
            [&](auto r) { count[r] += truncate(factors.product(k, r, to_top) * per_unit[r]); });
      }
      each_row([&](auto r) { sums[part][r] = count[r] * (greatest[part][r] * last_place); });
    }
    each_row([&](auto r) {
      F64 power = greatest[0][r], sum = sums[0][r];
      F64 total = load<F64>(&tile.totals[row + r][column]);
      const F64 total_power = power_of(total, least_normal);
      if constexpr (parts == 2) {
        power = lane_max(power, greatest[1][r]);
        sum = floor_to(sum, power * last_place) + floor_to(sums[1][r], power * last_place);
        total = 2 * total_power < power * last_place ? F64{} : total;
      }
      power = lane_max(power, total_power);
      sum = floor_to(sum, power * 0x1p-32) + floor_to(total, power * last_place);
      sum = floor_to(sum, power_of(sum, least_normal) * 0x1p-31);
      store(&tile.totals[row + r][column], round_to_float32(sum));
    });
  }
}

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET
