// Views an array as *samples*: the equal-sized slices that are each sorted or reduced to a result.
#pragma once

#include <vector>

#include "kernels/select/interface.hpp"
#include "runtime/memory/dimensions.hpp"
#include "runtime/threads/function_ref.hpp"

namespace narrowfloat::runtime {

// The array is aligned and not empty. The axes `across` choose a sample, and `within` an element.
struct Samples {
  const Codec& codec;
  const char* data;
  Dimensions across, within;
};

// The sort keys of several samples. They are read together because they may share cache lines.
class KeyTile {
 public:
  // With `in_columns`, each of `keys_per_batch` samples is a column. Otherwise each of `width`
  // samples is a row, padded with `last_key` to whole vectors.
  KeyTile(const Samples& samples, bool in_columns, std::size_t width);

  void read(std::size_t first, std::size_t count, bool descending = false);

  Key* sample(std::size_t k) { return &keys_[k * next_sample_]; }
  std::size_t padded_length() const { return next_sample_; }

 private:
  template <class Code>
  void copy_codes(const char* data, std::size_t first, std::size_t count);

  const Samples& samples_;
  std::size_t next_sample_, next_key_;
  std::vector<Key> keys_;
};

// Shares the samples among threads, in ranges that start at multiples of `width`.
Flags for_each_range(const Samples& samples, std::size_t width,
                     FunctionRef<Flags(std::size_t begin, std::size_t end)> task);

// Up to this length, samples are best handled side by side, whatever their layout.
inline constexpr std::size_t longest_short_sample = 128;

// As np.argmax, or np.argmin if `least`, for samples along one axis and up to this length.
inline constexpr std::size_t longest_sample_to_search = std::numeric_limits<std::int16_t>::max();
void find_extremes(const Samples& samples, bool least, std::ptrdiff_t* places);

// Sorts, in place, the rows of a writable array of 16-bit codes that is in C order.
inline constexpr std::size_t longest_row_to_sort = 512;
void sort_short_rows(const Samples& rows, bool stable);

}  // namespace narrowfloat::runtime
