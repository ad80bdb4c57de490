#include "runtime/select/partition.hpp"

#include "runtime/select/bisection.hpp"

namespace narrowfloat::runtime {
namespace {

// Where `wanted` occurs once it has occurred `skipped` times. The keys fill whole batches.
std::size_t find_after(const Key* keys, Key wanted, std::size_t skipped) {
  std::size_t i = 0;
  for (;; i += keys_per_batch) {
    std::uint16_t count = 0;
#pragma GCC unroll 1  // unrolled first, the loop would not be vectorised
    for (std::size_t k = 0; k < keys_per_batch; ++k) count += keys[i + k] == wanted;
    if (count > skipped) break;
    skipped -= count;
  }
  while (keys[i] != wanted || skipped-- != 0) ++i;
  return i;
}

// Writes `item_at(i)` for each of a sample's `n` keys, so that the one of this rank is in its
// place.
template <class Item>
void deal_by_rank(KeyTile& tile, const Samples& samples, std::size_t rank, Item* out,
                  auto item_at) {
  const Key* const keys = tile.sample(0);
  const std::size_t n = samples.within.size(), padded = tile.padded_length();
  // NaNs are counted apart, because their key lies beyond those of a one-byte format.
  const std::size_t numbers = kernels<SelectKernels>().count_below(keys, padded, last_key);
  Bisection bisection(keys, padded, 8 * samples.codec.bytes);
  const Key pivot = rank < numbers ? bisection.at(rank) : last_key;
  const std::size_t below = rank < numbers ? bisection.count_below() : numbers;
  // Keys that tie with the chosen one go to the same side of it as they started on.
  const std::size_t chosen = find_after(keys, pivot, rank - below);
  std::size_t front = 0;
  // To spare a branch, an item is written at both ends of the gap, and one end then moves past it.
  const auto deal = [&](std::size_t begin, std::size_t end, std::size_t gap, int limit) {
#pragma GCC unroll 4
    for (std::size_t i = begin; i < end; ++i, --gap) {
      const bool goes_first = keys[i] < limit;
      out[front] = out[front + gap] = item_at(i);
      front += goes_first;
    }
  };
  deal(0, chosen, n - 1, pivot + 1);
  deal(chosen + 1, n, n - 1 - chosen, pivot);
  out[rank] = item_at(chosen);
}

// Calls `visit(tile, k)` with the keys of each sample.
void for_each_sample(const Samples& samples, FunctionRef<void(KeyTile&, std::size_t)> visit) {
  for_each_range(samples, 1, [&](std::size_t begin, std::size_t end) {
    KeyTile tile(samples, false, 1);
    for (std::size_t k = begin; k < end; ++k) tile.read(k, 1), visit(tile, k);
    return Flags{0};
  });
}

}  // namespace

void argpartition(const Samples& samples, std::size_t rank, std::ptrdiff_t* places) {
  for_each_sample(samples, [&](KeyTile& tile, std::size_t k) {
    deal_by_rank(tile, samples, rank, places + k * samples.within.size(),
                 [](std::size_t i) { return static_cast<std::ptrdiff_t>(i); });
  });
}

void partition_rows(const Samples& rows, std::size_t rank) {
  const std::size_t n = rows.within.size();
  for_each_sample(rows, [&](KeyTile& tile, std::size_t k) {
    auto* const codes = reinterpret_cast<std::uint16_t*>(const_cast<char*>(rows.data)) + k * n;
    const std::vector<std::uint16_t> copy(codes, codes + n);
    deal_by_rank(tile, rows, rank, codes, [from = copy.data()](std::size_t i) { return from[i]; });
  });
}

}  // namespace narrowfloat::runtime
