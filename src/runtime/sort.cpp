#include "runtime/sort.hpp"

#include <algorithm>
#include <limits>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

namespace narrowfloat::runtime {
namespace {

template <class Item, class Key>
void stable_sort_by(Item* items, std::size_t n, Key key) {
  constexpr std::size_t few = 24, many = 1 << 16;
  if (n <= few) {
    // An item's place is the number of those before it: counting them needs no branch.
    std::uint32_t ranks[few];
    Item copy[few];
    for (std::uint32_t i = 0; i < n; ++i) ranks[i] = key(copy[i] = items[i]) << 8 | i;
    for (std::size_t i = 0; i < n; ++i) {
      items[std::count_if(ranks, ranks + n, [&](auto rank) { return rank < ranks[i]; })] = copy[i];
    }
    return;
  }
  const auto spare = std::make_unique_for_overwrite<Item[]>(n);
  constexpr std::size_t keys = std::size_t{1} << 8 * sizeof(key(items[0]));
  if (keys == 256 || n >= many) {
    std::copy_n(items, n, spare.get());
    std::vector<std::size_t> starts(keys);
    for (std::size_t i = 0; i < n; ++i) ++starts[key(spare[i])];
    std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
    for (std::size_t i = 0; i < n; ++i) items[starts[key(spare[i])]++] = spare[i];
    return;
  }
  const auto keys_before = std::make_unique_for_overwrite<std::uint16_t[]>(2 * n);
  std::uint16_t* const keys_after = keys_before.get() + n;
  std::uint32_t low[256] = {}, high[256] = {};
  for (std::size_t i = 0; i < n; ++i) keys_before[i] = key(items[i]);
  for (std::size_t i = 0; i < n; ++i) ++low[keys_before[i] & 0xff], ++high[keys_before[i] >> 8];
  for (std::uint32_t digit = 0, below_low = 0, below_high = 0; digit < 256; ++digit) {
    below_low += std::exchange(low[digit], below_low),
        below_high += std::exchange(high[digit], below_high);
  }
  for (std::size_t i = 0; i < n; ++i) {
    const std::uint32_t place = low[keys_before[i] & 0xff]++;
    spare[place] = items[i], keys_after[place] = keys_before[i];
  }
  for (std::size_t i = 0; i < n; ++i) items[high[keys_after[i] >> 8]++] = spare[i];
}

// Counts each code and writes the runs. Declines if that would reorder equal values that differ
// in their bits, such as the two zeros, in a stable sort.
template <class Code>
bool sort_by_histogram(Code* codes, std::size_t n, SortKey<Code> key, bool stable) {
  constexpr std::size_t all_codes = std::size_t{1} << 8 * sizeof(Code);
  if (n < all_codes / 4 || n > std::numeric_limits<std::uint32_t>::max()) return false;
  std::vector<std::uint32_t> counts(all_codes);
#pragma GCC unroll 4
  for (std::size_t i = 0; i < n; ++i) ++counts[codes[i]];

  const auto present = std::make_unique_for_overwrite<Code[]>(all_codes + 1);
  Code* end = present.get();
  for (std::size_t group = 0; group < all_codes; group += 32) {
    if (std::reduce(&counts[group], &counts[group] + 32, 0u, std::bit_or{}) == 0) continue;
    for (std::size_t code = group; code < group + 32; ++code) {
      *end = static_cast<Code>(code);
      end += counts[code] != 0;
    }
  }
  stable_sort_by(present.get(), static_cast<std::size_t>(end - present.get()), key);
  const auto tie = [&](Code a, Code b) { return key(a) == key(b); };
  if (stable && std::adjacent_find(present.get(), end, tie) != end) return false;

  // Most runs are short: a fixed overlong fill, which the next run overwrites, saves a branch.
  constexpr std::size_t short_run = 32;
  const Code* const last = codes + n;
  for (const Code* code = present.get(); code != end; codes += counts[*code++]) {
    if (counts[*code] <= short_run && static_cast<std::size_t>(last - codes) >= short_run) {
      std::fill_n(codes, short_run, Code{*code});
    } else {
      std::fill_n(codes, counts[*code], Code{*code});
    }
  }
  return true;
}

template <class Code>
void sort_codes(const Codec& codec, Code* codes, std::size_t n, SortOptions options) {
  const SortKey<Code> key(codec, options.descending);
  if (!sort_by_histogram(codes, n, key, options.stable)) stable_sort_by(codes, n, key);
}

template <class Code>
void argsort_codes(const Codec& codec, const Code* codes, std::ptrdiff_t* indices, std::size_t n,
                   SortOptions options) {
  const auto keys = std::make_unique_for_overwrite<Code[]>(n);
  std::transform(codes, codes + n, keys.get(), SortKey<Code>(codec, options.descending));
  stable_sort_by(indices, n, [keys = keys.get()](std::ptrdiff_t index) { return keys[index]; });
}

}  // namespace

void sort(const Codec& codec, void* codes, std::size_t n, SortOptions options) {
  if (codec.bytes == 1) return sort_codes(codec, static_cast<std::uint8_t*>(codes), n, options);
  sort_codes(codec, static_cast<std::uint16_t*>(codes), n, options);
}

void argsort(const Codec& codec, const void* codes, std::ptrdiff_t* indices, std::size_t n,
             SortOptions options) {
  if (codec.bytes == 1) {
    return argsort_codes(codec, static_cast<const std::uint8_t*>(codes), indices, n, options);
  }
  argsort_codes(codec, static_cast<const std::uint16_t*>(codes), indices, n, options);
}

}  // namespace narrowfloat::runtime
