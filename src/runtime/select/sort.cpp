#include "runtime/select/sort.hpp"

#include <algorithm>
#include <atomic>
#include <limits>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "runtime/threads/pool.hpp"

namespace narrowfloat::runtime {
namespace {

template <class Item, class Key>
void stable_sort_by(Item* items, std::size_t n, Key key) {
  constexpr std::size_t few = 24, many = 1 << 16;
  if (n <= few) {
    // An item's place is the number of items that sort before it. Counting them needs no branch.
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

template <class Code>
constexpr std::size_t all_codes = std::size_t{1} << 8 * sizeof(Code);

// Below this many elements, a pass over the table of counts costs more than it saves.
template <class Code>
constexpr std::size_t least_to_count = all_codes<Code> / 4;

template <class Code, class Count>
void add_counts(const Code* codes, std::ptrdiff_t step, std::size_t n, Count* counts) {
#pragma GCC unroll 8
  for (std::size_t i = 0; i < n; ++i) ++counts[codes[static_cast<std::ptrdiff_t>(i) * step]];
}

// The codes whose count is not zero.
template <class Code, class Count>
std::vector<Code> present_in_order(const Count* counts, auto key) {
  const auto present = std::make_unique_for_overwrite<Code[]>(all_codes<Code> + 1);
  Code* end = present.get();
  for (std::size_t group = 0; group < all_codes<Code>; group += 32) {
    if (std::reduce(counts + group, counts + group + 32, Count{0}, std::bit_or{}) == 0) continue;
    for (std::size_t code = group; code < group + 32; ++code) {
      *end = static_cast<Code>(code);
      end += counts[code] != 0;
    }
  }
  // Usually the top bit is the sign and there is no NaN. Reversing the negatives then sorts them.
  Code* const negative = std::lower_bound(present.get(), end, all_codes<Code> / 2);
  std::vector<Code> ordered(static_cast<std::size_t>(end - present.get()));
  std::copy(present.get(), negative, std::reverse_copy(negative, end, ordered.begin()));
  unsigned falls = 0;
  for (std::size_t i = 1; i < ordered.size(); ++i) falls |= key(ordered[i]) < key(ordered[i - 1]);
  if (falls) stable_sort_by(ordered.data(), ordered.size(), key);
  return ordered;
}

// Counts each code and writes the runs. Declines if that would reorder equal values that differ
// in their bits, such as the two zeros, in a stable sort.
template <class Code>
bool sort_by_histogram(Code* codes, std::size_t n, auto key, bool stable) {
  if (n < least_to_count<Code> || n > std::numeric_limits<std::uint32_t>::max()) return false;
  std::vector<std::uint32_t> counts(all_codes<Code>);
  add_counts(codes, 1, n, counts.data());
  const std::vector<Code> present = present_in_order<Code>(counts.data(), key);
  const auto tie = [&](Code a, Code b) { return key(a) == key(b); };
  if (stable && std::ranges::adjacent_find(present, tie) != present.end()) return false;

  // Most runs are short: a fixed overlong fill, which the next run overwrites, saves a branch.
  constexpr std::size_t short_run = 32;
  const Code* const last = codes + n;
  for (const Code code : present) {
    if (counts[code] <= short_run && static_cast<std::size_t>(last - codes) >= short_run) {
      std::fill_n(codes, short_run, code);
    } else {
      std::fill_n(codes, counts[code], code);
    }
    codes += counts[code];
  }
  return true;
}

// A counting argsort, for indices that start in order. It needs no memory of the array's size.
template <class Code>
void write_places(const Code* codes, std::ptrdiff_t* indices, std::size_t n, auto key) {
  std::vector<std::size_t> counts(all_codes<Code>), starts(all_codes<Code>);
  add_counts(codes, 1, n, counts.data());
  for (std::size_t code = 0; code < counts.size(); ++code)
    starts[key(static_cast<Code>(code))] += counts[code];
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), std::size_t{0});
  constexpr std::size_t piece = 4096;
  for (std::size_t first = 0; first < n; first += piece) {
    Code keys[piece];
    const std::size_t count = std::min(piece, n - first);
    std::transform(codes + first, codes + first + count, keys, key);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t place = starts[keys[i]]++;
      // Each key writes to a place of its own: too many streams for the hardware's prefetcher.
      __builtin_prefetch(indices + std::min(place + 8, n - 1), 1);
      indices[place] = static_cast<std::ptrdiff_t>(first + i);
    }
  }
}

template <class Code>
void argsort_codes(const Code* codes, std::ptrdiff_t* indices, std::size_t n, auto key) {
  if (n >= 4 * all_codes<Code> && std::is_sorted(indices, indices + n))
    return write_places(codes, indices, n, key);
  const auto keys = std::make_unique_for_overwrite<Code[]>(n);
  std::transform(codes, codes + n, keys.get(), key);
  stable_sort_by(indices, n, [keys = keys.get()](std::ptrdiff_t index) { return keys[index]; });
}

// Each thread fills a table of its own, and the first table takes the sums.
template <class Code, class Count>
std::vector<Count> count_codes(const char* data, const Dimensions& axes) {
  constexpr double cost_each = 0.4;
  constexpr std::size_t piece = 1 << 20, most_tables = 32;
  const std::size_t n = axes.size();
  const std::size_t tables =
      std::min({threads_worth(cost_each * static_cast<double>(n)), n / piece + 1, most_tables});
  const std::ptrdiff_t step = axes.innermost().stride / std::ptrdiff_t{sizeof(Code)};
  std::vector<Count> counts(tables * all_codes<Code>);
  std::atomic<std::size_t> next = 0;
  parallel_for(tables, tables, [&](std::size_t table) {
    for (std::size_t begin; (begin = next.fetch_add(piece)) < n; checkpoint()) {
      axes.for_each_run(begin, std::min(n, begin + piece), [&](auto offset, auto, auto length) {
        add_counts(reinterpret_cast<const Code*>(data + offset), step, length,
                   &counts[table * all_codes<Code>]);
      });
    }
    return Flags{0};
  });
  for (std::size_t i = all_codes<Code>; i < counts.size(); ++i)
    counts[i % all_codes<Code>] += counts[i];
  return counts;
}

template <class Code, class Count>
std::vector<Tally> tally_codes(const char* data, const Dimensions& axes, auto key) {
  std::vector<Tally> tallies;
  const auto add_in_order = [&](const std::vector<Code>& codes, auto count_of) {
    tallies.resize(codes.size());
    std::size_t used = 0, count = 0;
    int last = -1;
    for (const Code code : codes) {
      const bool is_new = std::exchange(last, key(code)) != key(code);
      used += is_new;
      count = (is_new ? 0 : count) + count_of(code);
      tallies[used - 1] = {code, count};
    }
    tallies.resize(used);
  };
  // A tally writes no runs, so counting pays sooner than in a sort.
  if (axes.size() >= least_to_count<Code> / 4) {
    const std::vector<Count> counts = count_codes<Code, Count>(data, axes);
    add_in_order(present_in_order<Code>(counts.data(), key),
                 [&](Code code) { return counts[code]; });
    return tallies;
  }
  std::vector<Code> codes(axes.size());
  axes.for_each_run(0, codes.size(), [&](std::ptrdiff_t offset, auto index, auto length) {
    for (std::size_t i = 0; i < length; ++i, offset += axes.innermost().stride)
      codes[index + i] = *reinterpret_cast<const Code*>(data + offset);
  });
  stable_sort_by(codes.data(), codes.size(), key);
  add_in_order(codes, [](Code) { return 1u; });
  return tallies;
}

// Calls `function` with the function that maps a code to its sort key, an integer of the same type.
auto with_key(Element element, bool descending, auto function) {
  if (element.is_integer()) {
    const IntegerFormat format = element.integer_format();
    return function([format, flip = descending ? format.mask() : 0](std::uint8_t code) {
      return static_cast<std::uint8_t>((format.decode(code) - format.min()) ^ flip);
    });
  }
  if (element.size() == 1) return function(SortKey<std::uint8_t>(*element.codec, descending));
  return function(SortKey<std::uint16_t>(*element.codec, descending));
}

}  // namespace

void sort_keys(std::int16_t* keys, std::size_t n) {
  stable_sort_by(keys, n,
                 [](std::int16_t key) { return static_cast<std::uint16_t>(key ^ 0x8000); });
}

std::vector<Tally> tally(Element element, const char* data, const Dimensions& axes) {
  return with_key(element, false, [&](auto key) {
    using Code = decltype(key(0));
    // Narrow counts take half the cache.
    return axes.size() <= std::numeric_limits<std::uint32_t>::max()
               ? tally_codes<Code, std::uint32_t>(data, axes, key)
               : tally_codes<Code, std::uint64_t>(data, axes, key);
  });
}

void sort(Element element, void* data, std::size_t n, SortOptions options) {
  with_key(element, options.descending, [&](auto key) {
    auto* const codes = static_cast<decltype(key(0))*>(data);
    if (!sort_by_histogram(codes, n, key, options.stable)) stable_sort_by(codes, n, key);
  });
}

void argsort(Element element, const void* codes, std::ptrdiff_t* indices, std::size_t n,
             SortOptions options) {
  with_key(element, options.descending, [&](auto key) {
    argsort_codes(static_cast<const decltype(key(0))*>(codes), indices, n, key);
  });
}

}  // namespace narrowfloat::runtime
