// Kernels that sort and select by rank, for sorts, quantiles and argmax.
#pragma once

#include <limits>

#include "kernels/kernels.hpp"

namespace narrowfloat {

// A sort key: an integer that rises with a code's value, from `first_key`. NaNs have `last_key`. It
// is signed because every processor can compare vectors of signed 16-bit integers.
using Key = std::int16_t;
inline constexpr Key first_key = std::numeric_limits<Key>::min();
inline constexpr Key last_key = std::numeric_limits<Key>::max();

// The column kernels take a batch of this many columns. The rest are fastest on a multiple of it.
inline constexpr std::size_t keys_per_batch = 32;

struct SelectKernels {
  // Replaces codes by their keys, which fall with the value if `descending`. `n` fills batches.
  void (*make_keys)(const Codec&, bool descending, Key* keys, std::size_t n);
  std::size_t (*count_below)(const Key* keys, std::size_t n, Key limit);
  Key (*least_above)(const Key* keys, std::size_t n, Key limit);
  void (*sort_columns)(Key* keys, std::size_t rows);
  // Sorts columns of 16-bit codes. Returns false, with the codes spoilt, if any is a NaN or -0.
  // Such codes tie with different codes, and only a stable sort keeps their order.
  bool (*sort_columns_of_codes)(const Codec&, Key* codes, std::size_t rows);
  // The first row that holds the greatest key of each column.
  void (*find_greatest)(const Key* keys, std::size_t rows, std::int16_t* places);

  template <Isa>
  static const SelectKernels& built_for();
};

}  // namespace narrowfloat
