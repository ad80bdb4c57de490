// NVIDIA's tensor cores, which cut the products and the total alike.
#pragma once

#include <limits>

#include "kernels/emulated/lanes.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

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

template <bool single_products>
void add_as_nvidia(const Adder& adder, std::size_t steps, std::size_t row, std::size_t column,
                   Tile& tile) {
  const Factors factors(tile, row, column);
  const std::size_t per_term = single_products ? 1 : adder.products_per_term;
  const TotalFormat format(adder);
  const F64 least = two_to(adder.least_exponent), last_place = two_to(-adder.fraction_bits);

  F64 totals[rows_together], greatest[rows_together], per_unit[rows_together], sums[rows_together];
  each_row([&](auto r) { totals[r] = load<F64>(&tile.totals[row + r][column]); });
  for (std::size_t first = 0; first < steps; first += adder.group) {
    const std::size_t end = lane_min(steps, first + adder.group);
    each_row([&](auto r) { greatest[r] = least; });
    for (std::size_t k = first; k < end; ++k) {
      each_row([&](auto r) { greatest[r] = lane_max(greatest[r], factors.power(k, r)); });
    }
    // Terms are counted in units of the last place that the group keeps.
    each_row([&](auto r) {
      per_unit[r] =
          reciprocal_of_power(lane_max(greatest[r], format.power(totals[r])) * last_place);
      sums[r] = truncate(totals[r] * per_unit[r]);
    });
    for (std::size_t k = first; k < end; k += per_term) {
      each_row([&](auto r) {
        F64 term = factors.product(k, r);
        for (std::size_t i = 1; i < per_term && k + i < end; ++i) term += factors.product(k + i, r);
        sums[r] += truncate(term * per_unit[r]);
      });
    }
    each_row([&](auto r) { totals[r] = format.round(sums[r] * reciprocal_of_power(per_unit[r])); });
  }
  // Adding zero makes a zero positive, as the unit's are.
  each_row([&](auto r) { store(&tile.totals[row + r][column], totals[r] + 0.0); });
}

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET
