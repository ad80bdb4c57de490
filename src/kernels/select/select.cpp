// Most sorting and selection kernels are plain branch-free loops, which the compiler vectorises.
#include <algorithm>
#include <bit>

#include "kernels/codec/order.hpp"
#include "kernels/select/interface.hpp"
#include "simd/simd.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

static_assert(keys_per_batch % lanes<Key> == 0);

void make_keys(const Codec& codec, bool descending, Key* keys, std::size_t n) {
  const Order<U16> order(codec, descending);
  for (std::size_t i = 0; i < n; i += lanes<Key>) {
    const U16 codes = load<U16>(keys + i);
    store(keys + i, (order.is_nan(codes) ? ~U16{} : order.key(codes)) ^ 0x8000);
  }
}

std::size_t count_below(const Key* keys, std::size_t n, Key limit) {
  constexpr std::size_t block = 1 << 15;  // so that a block's count fits in 16-bit lanes
  std::size_t total = 0;
  for (std::size_t begin = 0; begin < n; begin += block) {
    const std::size_t end = std::min(n, begin + block);
    std::uint16_t count = 0;
#pragma GCC unroll 4
    for (std::size_t i = begin; i < end; ++i) count += keys[i] < limit;
    total += count;
  }
  return total;
}

Key least_above(const Key* keys, std::size_t n, Key limit) {
  // The distance wraps round, so that keys up to the limit are the farthest.
  std::uint16_t nearest = std::numeric_limits<std::uint16_t>::max();
  for (std::size_t i = 0; i < n; ++i) {
    const auto distance = static_cast<std::uint16_t>(keys[i] - limit - 1);
    nearest = distance < nearest ? distance : nearest;
  }
  return static_cast<Key>(limit + 1 + nearest);
}

// Batcher's merge exchange, a sorting network, run on all the columns at once.
void sort_columns(Key* keys, std::size_t rows) {
  const auto exchange = [](Key* __restrict low, Key* __restrict high) {
#pragma GCC unroll 1  // unrolled first, the loop would not be vectorised
    for (std::size_t k = 0; k < keys_per_batch; ++k) {
      const Key a = low[k], b = high[k];
      low[k] = a < b ? a : b, high[k] = a < b ? b : a;
    }
  };
  const std::size_t top = std::bit_ceil(rows) / 2;
  for (std::size_t bit = top; bit > 0; bit /= 2) {
    for (std::size_t q = top, wanted = 0, distance = bit; distance > 0; q /= 2) {
      // Visits each row `i` for which `(i & bit) == wanted`.
      for (std::size_t i = wanted; i + distance < rows; i = (((i | bit) + 1) & ~bit) | wanted)
        exchange(keys + i * keys_per_batch, keys + (i + distance) * keys_per_batch);
      distance = q - bit, wanted = bit;
    }
  }
}

bool sort_columns_of_codes(const Codec& codec, Key* codes, std::size_t rows) {
  const auto sign = static_cast<Key>(codec.sign_mask);
  const auto last = static_cast<std::uint16_t>(codec.max_code + codec.format.has_infinity());
  if (last > last_key) return false;
  const std::size_t n = rows * keys_per_batch;
  std::uint16_t any_ties = 0;
  for (std::size_t i = 0; i < n; ++i) {
    const auto magnitude = static_cast<std::uint16_t>(codes[i] & ~sign);
    const bool is_negative = (codes[i] & sign) != 0;
    any_ties |= (magnitude > last) | (is_negative & (magnitude == 0));
    codes[i] = static_cast<Key>(is_negative ? -magnitude : magnitude);
  }
  if (any_ties) return false;
  sort_columns(codes, rows);
  for (std::size_t i = 0; i < n; ++i)
    codes[i] = static_cast<Key>(codes[i] < 0 ? -codes[i] | sign : codes[i]);
  return true;
}

void find_greatest(const Key* __restrict keys, std::size_t rows, std::int16_t* __restrict places) {
  Key greatest[keys_per_batch];
  std::copy_n(keys, keys_per_batch, greatest);
  std::fill_n(places, keys_per_batch, std::int16_t{0});
  for (std::size_t row = 1; row < rows; ++row) {
#pragma GCC unroll 1
    for (std::size_t k = 0; k < keys_per_batch; ++k) {
      const Key key = keys[row * keys_per_batch + k], before = greatest[k];
      places[k] = key > before ? static_cast<std::int16_t>(row) : places[k];
      greatest[k] = key > before ? key : before;
    }
  }
}

constexpr SelectKernels select_kernels{make_keys,    count_below,           least_above,
                                       sort_columns, sort_columns_of_codes, find_greatest};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(SelectKernels, NARROWFLOAT_TARGET::select_kernels);
}
