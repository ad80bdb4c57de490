// Random bits for stochastic rounding: a hash of the seed and the element's position, so that
// neither the vector width nor the split among threads changes them.
#pragma once

#include "simd/simd.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

class RandomBits {
 public:
  // Serves positions from `first` up to the next multiple of 2^32.
  RandomBits(std::uint64_t seed, std::uint64_t first) : first_(static_cast<std::uint32_t>(first)) {
    std::uint64_t key = seed + (first >> 32) * 0x9e3779b97f4a7c15u;
    for (int round = 0; round < 3; ++round) key = (key ^ key >> 31) * 0xd6e8feb86659fd93u;
    offset_ = static_cast<std::uint32_t>(key);
    twist_ = static_cast<std::uint32_t>(key >> 32);
  }

  // `V` is uint32_t or a vector of them; `index` counts from `first`.
  template <class V>
  NARROWFLOAT_INLINE V hash(V index) const {
    V x = (index + first_) * 0x9e3779b1u + offset_;
    x = ((x ^ x >> 16) * 0x85ebca6bu) ^ twist_;
    x = (x ^ x >> 13) * 0xc2b2ae35u;
    return x ^ x >> 16;
  }

  NARROWFLOAT_INLINE Pair<U32> pair_at(std::size_t index) const {
    const U32 indices = lane_indices<U32>() + static_cast<std::uint32_t>(index);
    return {hash(indices), hash(indices + std::uint32_t{lanes<std::uint32_t>})};
  }

 private:
  std::uint32_t first_, offset_, twist_;
};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
