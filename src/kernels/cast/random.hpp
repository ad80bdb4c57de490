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
    return finish(mix(0, index));
  }

  NARROWFLOAT_INLINE Pair<U32> pair_at(std::size_t index) const {
    const U32 lane = lane_indices<U32>();
    return {finish(mix(index, lane)),
            finish(mix(index, lane + std::uint32_t{lanes<std::uint32_t>}))};
  }

  // The upper halves of the same hashes, with the even positions in `low` and the odd in `high`.
  NARROWFLOAT_INLINE Pair<U32> upper_halves_at(std::size_t index) const {
    const U32 even = lane_indices<U32>() * 2;
    return {mix(index, even) >> 16, mix(index, even + 1) >> 16};
  }

 private:
  // For position `index + lane`. With constant lanes, the first product needs no vector multiply.
  template <class V>
  NARROWFLOAT_INLINE V mix(std::size_t index, V lane) const {
    constexpr std::uint32_t spread = 0x9e3779b1u;
    V x = lane * spread + ((static_cast<std::uint32_t>(index) + first_) * spread + offset_);
    x = ((x ^ x >> 16) * 0x85ebca6bu) ^ twist_;
    return (x ^ x >> 13) * 0xc2b2ae35u;
  }

  template <class V>
  NARROWFLOAT_INLINE static V finish(V x) {
    return x ^ x >> 16;
  }

  std::uint32_t first_, offset_, twist_;
};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
