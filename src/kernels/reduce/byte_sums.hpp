// Sums of one-byte formats whose fields, once shifted, are those of a float16.
#pragma once

#include <cmath>

#include "kernels/codec/fast_codec.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// A float32 lane then takes at most 16 terms before it moves to float64.
inline constexpr std::size_t longest_byte_run = 32 * vector_bytes;

inline bool shifts_into_half(const Codec& codec) {
  const Format& format = codec.format;
  return has_half_conversion && codec.bytes == 1 && format.is_signed() && format.has_zero() &&
         format.exponent_bits <= 5 && (format.has_negative_zero() || format.bits() == 8);
}

// Adds to `total`, unless it returns false because a code is no finite float16. `n` fills vectors.
inline bool sum_as_halves(const Codec& codec, const char* codes, std::size_t n, double& total) {
  const Format& format = codec.format;
  const int to_top = 8 - format.bits(), widening = 5 - format.exponent_bits;
  const int to_field = 10 - format.mantissa_bits;
  const auto fields = static_cast<std::uint16_t>(0x8000 | codec.magnitude_mask << to_field);
  const auto magnitude = static_cast<std::uint8_t>(codec.magnitude_mask);
  U8 greatest{};
  I8 least{};
  F32 sums[8];
  for (F32& sum : sums) sum = splat<F32>(-0.0f);
  const auto add_vector = [&](std::size_t i, F32* to) NARROWFLOAT_BODY {
    prefetch(codes + i);
    const U8 bytes = load<U8>(codes + i);
    greatest = lane_max(greatest, bytes & magnitude), least = lane_min(least, as<I8>(bytes));
    const auto add = [&](int shift, F32* pair) NARROWFLOAT_BODY {
      const Floats values =
          from_half(as<U16>(as<I16>(as<U16>(bytes) << shift) >> widening) & fields);
      pair[0] += values.low, pair[1] += values.high;
    };
    add(to_top, to), add(to_top + 8, to + 2);
  };
  std::size_t i = 0;
  for (; i + 2 * vector_bytes <= n; i += 2 * vector_bytes)
    add_vector(i, sums), add_vector(i + vector_bytes, sums + 4);
  if (i < n) add_vector(i, sums);

  const auto last = lane_min<std::uint32_t>(codec.max_code, 0x7bff >> to_field);
  if (any_greater(greatest, splat<U8>(last))) return false;
  // Without a negative zero, its code is the NaN.
  if (!format.has_negative_zero() && any_greater(as<U8>(least == -128), U8{})) return false;
  const Pair<F64> wide = widen(((sums[0] + sums[1]) + (sums[2] + sums[3])) +
                               ((sums[4] + sums[5]) + (sums[6] + sums[7])));
  const double rescale = std::bit_cast<double>(Float64::power_of_two(codec.min_exponent + 14));
  total += rescale * fold_lanes(wide.low + wide.high, [](auto a, auto b) { return a + b; });
  return true;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
