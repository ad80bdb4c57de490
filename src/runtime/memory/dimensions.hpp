// A list of array axes, each with its length and its strides in the input and in the output.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <span>

namespace narrowfloat::runtime {

struct Dimension {
  std::size_t n;
  std::ptrdiff_t stride, out_stride;
};

struct Offsets {
  std::ptrdiff_t in = 0, out = 0;

  Offsets along(const Dimension& dimension, std::size_t index) const {
    const auto i = static_cast<std::ptrdiff_t>(index);
    return {in + i * dimension.stride, out + i * dimension.out_stride};
  }
};

// The outermost axis comes first. Axes of length one are left out.
class Dimensions {
 public:
  static constexpr std::size_t most = 64;

  Dimensions() {}  // leaves the items unset: zeroing them would slow down short calls

  // The axes of an input that has no output, merged.
  enum class Walk { c_order, memory_order };
  Dimensions(std::span<const std::ptrdiff_t> shape, std::span<const std::ptrdiff_t> strides,
             Walk walk) {
    for (std::size_t k = 0; k < shape.size(); ++k)
      add({static_cast<std::size_t>(shape[k]), strides[k], 0});
    if (walk == Walk::memory_order) sort();
    merge();
  }

  void add(Dimension dimension) {
    if (dimension.n != 1) items_[count_++] = dimension;
  }

  Dimension* begin() { return items_; }
  Dimension* end() { return items_ + count_; }

  std::size_t size() const {
    std::size_t product = 1;
    for (std::size_t k = 0; k < count_; ++k) product *= items_[k].n;
    return product;
  }

  // Sorts the axes by falling input stride. A broadcast axis goes first.
  void sort() {
    const auto distance = [](const Dimension& d) { return std::size_t(std::abs(d.stride)) - 1; };
    for (Dimension* next = begin() + 1; next < end(); ++next) {
      for (Dimension* at = next; at > begin() && distance(at[-1]) < distance(*at); --at)
        std::swap(at[-1], *at);
    }
  }

  // Joins neighbouring axes wherever one stride can walk both, in the input and in the output.
  void merge() {
    std::size_t kept = 0;
    for (const Dimension& inner : *this) {
      const Offsets whole = Offsets{}.along(inner, inner.n);
      if (kept > 0 && items_[kept - 1].stride == whole.in &&
          items_[kept - 1].out_stride == whole.out) {
        items_[kept - 1] = {items_[kept - 1].n * inner.n, inner.stride, inner.out_stride};
      } else {
        items_[kept++] = inner;
      }
    }
    count_ = kept;
  }

  Dimension innermost() const { return count_ == 0 ? Dimension{1, 0, 0} : items_[count_ - 1]; }

  Dimension take_innermost() {
    const Dimension taken = innermost();
    count_ -= count_ != 0;
    return taken;
  }

  void make_longest_innermost() {
    if (count_ != 0) std::swap(*std::ranges::max_element(*this, {}, &Dimension::n), end()[-1]);
  }

  // The offsets of the element that has this flat index, in C order.
  Offsets locate(std::size_t index) const {
    Offsets offsets;
    for (std::size_t k = count_; k-- > 0 && index != 0; index /= items_[k].n)
      offsets = offsets.along(items_[k], index % items_[k].n);
    return offsets;
  }

  // Calls `visit(offset, index, length)` for each run along the innermost axis of the elements from
  // `begin` to `end`. The offset is into the input.
  template <class Visit>
  void for_each_run(std::size_t begin, std::size_t end, Visit visit) const {
    const Dimension inner = innermost();
    if (count_ <= 1) return visit(Offsets{}.along(inner, begin).in, begin, end - begin);
    while (begin < end) {
      const std::size_t length = std::min(end - begin, inner.n - begin % inner.n);
      visit(locate(begin).in, begin, length);
      begin += length;
    }
  }

 private:
  Dimension items_[most];
  std::size_t count_ = 0;
};

}  // namespace narrowfloat::runtime
