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

void partition_places(const Key* keys, std::size_t n, std::size_t rank, Key pivot,
                      std::size_t count_below, std::ptrdiff_t* places) {
  // Keys that tie with the chosen one go to the same side of it as they started on.
  const std::size_t chosen = find_after(keys, pivot, rank - count_below);
  std::size_t front = 0;
  // To spare a branch, an index is written at both ends of the gap, and one end then moves past it.
  const auto deal = [&](std::size_t begin, std::size_t end, std::size_t gap, int limit) {
#pragma GCC unroll 4
    for (std::size_t i = begin; i < end; ++i, --gap) {
      places[front] = places[front + gap] = static_cast<std::ptrdiff_t>(i);
      front += keys[i] < limit;
    }
  };
  deal(0, chosen, n - 1, pivot + 1);
  deal(chosen + 1, n, n - 1 - chosen, pivot);
  places[rank] = static_cast<std::ptrdiff_t>(chosen);
}

}  // namespace

void argpartition(const Samples& samples, std::size_t rank, std::ptrdiff_t* places) {
  const std::size_t n = samples.within.size();
  for_each_range(samples, 1, [&](std::size_t begin, std::size_t end) {
    KeyTile tile(samples, false, 1);
    for (std::size_t k = begin; k < end; ++k) {
      tile.read(k, 1);
      const Key* const keys = tile.sample(0);
      const std::size_t padded = tile.padded_length();
      // NaNs are counted apart, because their key lies beyond those of a one-byte format.
      const std::size_t numbers = kernels<SelectKernels>().count_below(keys, padded, last_key);
      Bisection bisection(keys, padded, 8 * samples.codec.bytes);
      const Key pivot = rank < numbers ? bisection.at(rank) : last_key;
      const std::size_t below = rank < numbers ? bisection.count_below() : numbers;
      partition_places(keys, n, rank, pivot, below, places + k * n);
    }
    return Flags{0};
  });
}

}  // namespace narrowfloat::runtime
