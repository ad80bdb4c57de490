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

// Adds to `total`, unless it returns false because a code is no finite float16. It reads a whole
// vector that ends with the last code, even if `n` is less.
NARROWFLOAT_INLINE bool sum_as_halves(const Codec& codec, const char* codes, std::size_t n,
                                      double& total) {
  const Format& format = codec.format;
  const int to_top = 8 - format.bits(), widening = 5 - format.exponent_bits;
  const int to_field = 10 - format.mantissa_bits;
  const auto fields = static_cast<std::uint16_t>(0x8000 | codec.magnitude_mask << to_field);
  const auto magnitude = static_cast<std::uint8_t>(codec.magnitude_mask);
  U8 greatest{};
  I8 least{};
  F32 sums[8];
  for (F32& sum : sums) sum = splat<F32>(-0.0f);
  const auto add_vector = [&](U8 bytes, F32* to) NARROWFLOAT_BODY {
    greatest = lane_max(greatest, bytes & magnitude), least = lane_min(least, as<I8>(bytes));
    const auto add = [&](int shift, F32* pair) NARROWFLOAT_BODY {
      const Floats values =
          from_half(as<U16>(as<I16>(as<U16>(bytes) << shift) >> widening) & fields);
      pair[0] += values.low, pair[1] += values.high;
    };
    add(to_top, to), add(to_top + 8, to + 2);
  };
  const auto read = [&](std::size_t i)
                        NARROWFLOAT_BODY { return prefetch(codes + i), load<U8>(codes + i); };
  std::size_t i = 0;
  for (; i + 2 * vector_bytes <= n; i += 2 * vector_bytes)
    add_vector(read(i), sums), add_vector(read(i + vector_bytes), sums + 4);
  if (i + vector_bytes <= n) add_vector(read(i), sums);
  if (const std::size_t rest = n % vector_bytes) {
    const U8 nothing = splat<U8>(format.has_negative_zero() ? codec.sign_mask : 0);
    const auto is_new = lane_indices<I8>() >= splat<I8>(vector_bytes - rest);
    add_vector(is_new ? load<U8>(codes + n - vector_bytes) : nothing, sums + 4);
  }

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

// Formats of up to six bits, as counts of their smallest value. Those add up exactly, and faster.
class SumsOfCounts {
 public:
  static bool serves(const Codec& codec) {
    return uses<Feature::vbmi>() && codec.format.bits() <= 6 && !codec.format.has_nan() &&
           codec.format.has_zero() && !codec.format.has_infinity() &&
           codec.largest() / codec.smallest() < 32768;
  }

  explicit SumsOfCounts(const Codec& codec)
      : unit_(codec.smallest()), offset_(static_cast<int>(codec.largest() / unit_)) {
    for (std::size_t first = 0; first < 128; first += step) {
      const Floats values = decode_fully(codec, lane_indices<U16>() + splat<U16>(first));
      const auto count = [&](F32 x) NARROWFLOAT_BODY {
        return as<U32>(__builtin_convertvector(x * static_cast<float>(1 / unit_), I32) + offset_);
      };
      const U16 counts = narrow(count(values.low), count(values.high));
      store_bytes(reinterpret_cast<char*>(tables_[0]) + first, counts & 0xff);
      store_bytes(reinterpret_cast<char*>(tables_[1]) + first, counts >> 8);
    }
  }

  // `n` fills vectors, and is at most 256 of them.
  double operator()(const char* codes, std::size_t n) const {
    const std::int64_t counts = offset_ < 128 ? add_counts<1>(codes, n) : add_counts<2>(codes, n);
    return unit_ * static_cast<double>(counts - offset_ * static_cast<std::int64_t>(n));
  }

 private:
  template <int bytes>
  std::int64_t add_counts(const char* codes, std::size_t n) const {
    // Of each byte of a count: the sums of two neighbours as one word, and of the odd one alone.
    U16 both[bytes] = {}, odd[bytes] = {};
    for (std::size_t i = 0; i < n; i += vector_bytes) {
      prefetch(codes + i);
      for (int k = 0; k < bytes; ++k) {
        const U16 two = as<U16>(look_up_128(tables_[k], load<U8>(codes + i)));
        both[k] += two, odd[k] += two >> 8;
      }
    }
    U32 total{};
    for (int k = 0; k < bytes; ++k) {
      const Pair<U32> evens = widen(both[k] - (odd[k] << 8)), odds = widen(odd[k]);
      total += (evens.low + evens.high + odds.low + odds.high) << 8 * k;
    }
    return fold_lanes(total, [](auto a, auto b) { return a + b; });
  }

  double unit_;
  int offset_;                        // which makes every count positive
  U8 tables_[2][128 / vector_bytes];  // the low and the high byte of each code's count
};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
