// Counting sorts for narrow floats and narrow integers, which have at most 65,536 different codes.
// NaNs come last, and the two zeros are equal.
#pragma once

#include <cstddef>
#include <limits>
#include <vector>

#include "kernels/codec/order.hpp"
#include "kernels/element.hpp"
#include "runtime/memory/dimensions.hpp"

namespace narrowfloat::runtime {

struct SortOptions {
  bool stable = false;
  bool descending = false;
};

template <class Code>
class SortKey {
 public:
  SortKey(const Codec& codec, bool descending) : order_(codec, descending) {}

  Code operator()(Code code) const {
    return order_.is_nan(code) ? std::numeric_limits<Code>::max()
                               : static_cast<Code>(order_.key(code));
  }

 private:
  Order<std::uint32_t> order_;
};

// `codes` is contiguous and aligned.
void sort(Element element, void* codes, std::size_t n, SortOptions options);

// Reorders `indices`, a permutation, by the codes that they point at. Always stable.
void argsort(Element element, const void* codes, std::ptrdiff_t* indices, std::size_t n,
             SortOptions options);

void sort_keys(std::int16_t* keys, std::size_t n);

struct Tally {
  std::uint32_t code;
  std::size_t count;
};

// The distinct values of an aligned array, in order. The zeros count as one value, and so do NaNs.
std::vector<Tally> tally(Element element, const char* data, const Dimensions& axes);

}  // namespace narrowfloat::runtime
