// AMD's CDNA3, which adds a group's products first, and then adds that sum to the total.
#pragma once

#include "kernels/emulated/lanes.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// A power of two times two to `exponent`. Adding to its bits is quicker than multiplying.
NARROWFLOAT_INLINE F64 shifted(F64 power, int exponent) {
  return as<F64>(as<U64>(power) + (Bits::power_of_two(exponent) - Bits::power_of_two(0)));
}

// Rounds `x` down, to `bits` binary places below `power`.
NARROWFLOAT_INLINE F64 floor_to(F64 x, F64 power, int bits) {
  const F64 count = x * shifted(reciprocal_of_power(power), bits);
  return shifted(power, -bits) * [=]<std::size_t... i>(std::index_sequence<i...>) {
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
  const F64 least_normal = two_to(-126);
  constexpr int bits = 24;  // of each term's fraction

  F64 totals[rows_together];
  each_row([&](auto r) { totals[r] = load<F64>(&tile.totals[row + r][column]); });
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
        greatest[part][r] = lane_min(power[r], two_to(127));
        per_unit[r] = shifted(reciprocal_of_power(greatest[part][r]), bits - 896);
      });
      for (std::size_t k = first + part; k < end; k += parts) {
        each_row(
            [&](auto r) { count[r] += truncate(factors.product(k, r, to_top) * per_unit[r]); });
      }
      each_row([&](auto r) { sums[part][r] = count[r] * shifted(greatest[part][r], -bits); });
    }
    // Each step waits for the one before, so the rows take each step together.
    auto& power = greatest[0];
    auto& sum = sums[0];
    each_row([&](auto r) {
      const F64 total_power = power_of(totals[r], least_normal);
      if constexpr (parts == 2) {
        power[r] = lane_max(power[r], greatest[1][r]);
        sum[r] = floor_to(sum[r], power[r], bits) + floor_to(sums[1][r], power[r], bits);
        totals[r] = total_power < shifted(power[r], -bits - 1) ? F64{} : totals[r];
      }
      power[r] = lane_max(power[r], total_power);
    });
    each_row([&](auto r) {
      sum[r] = floor_to(sum[r], power[r], 32) + floor_to(totals[r], power[r], bits);
    });
    each_row([&](auto r) { power[r] = power_of(sum[r], least_normal); });
    each_row([&](auto r) { sum[r] = floor_to(sum[r], power[r], 31); });
    each_row([&](auto r) { totals[r] = round_to_float32(sum[r]); });
  }
  each_row([&](auto r) { store(&tile.totals[row + r][column], totals[r]); });
}

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET
