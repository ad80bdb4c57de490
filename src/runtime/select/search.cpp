#include "runtime/select/search.hpp"

#include <algorithm>

namespace narrowfloat::runtime {
namespace {

// A batch of searches advances in step and without branches, so that their loads overlap.
template <class Code>
void search_for(const Search& search, const void* codes, std::size_t n, std::ptrdiff_t* places) {
  constexpr std::size_t batch_size = 8;
  const auto *const sorted = static_cast<const Code*>(search.sorted), *const wanted =
                                                                          static_cast<const Code*>(
                                                                              codes);
  const std::uint16_t* const keys = search.keys;
  for (std::size_t first = 0; first < n; first += batch_size) {
    const Code* starts[batch_size];
    unsigned limits[batch_size];
    for (std::size_t k = 0; k < batch_size; ++k) {
      starts[k] = sorted;
      limits[k] = keys[wanted[std::min(first + k, n - 1)]] + unsigned{search.after_equals};
    }
    for (std::size_t left = search.length; left > 1; left -= left / 2) {
#pragma GCC unroll 8
      for (std::size_t k = 0; k < batch_size; ++k) {
        const std::size_t is_below = keys[starts[k][left / 2]] < limits[k];
        starts[k] += left / 2 & (0 - is_below);
      }
    }
    for (std::size_t k = 0; k < std::min(batch_size, n - first); ++k)
      places[first + k] = starts[k] - sorted + (keys[*starts[k]] < limits[k]);
  }
}

}  // namespace

void find_places(const Search& search, const void* wanted, std::size_t n, std::ptrdiff_t* places) {
  (search.codec.bytes == 1 ? search_for<std::uint8_t> : search_for<std::uint16_t>)(search, wanted,
                                                                                   n, places);
}

}  // namespace narrowfloat::runtime
