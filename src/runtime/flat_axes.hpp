// Some axes of an array, walked as one. Neighbours that continue each other in memory are merged.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <span>

namespace narrowfloat::runtime {

class FlatAxes {
 public:
  using Extents = std::span<const std::ptrdiff_t>;
  enum class Walk { c_order, memory_order };

  FlatAxes(Extents shape, Extents strides, Walk walk) {
    for (std::size_t k = shape.size(); k-- > 0;) {
      size_ *= static_cast<std::size_t>(shape[k]);
      if (shape[k] > 1) axes_[count_++] = {static_cast<std::size_t>(shape[k]), strides[k]};
    }
    if (count_ == 0) axes_[count_++] = {1, 0};
    if (walk == Walk::memory_order)
      std::ranges::sort(axes_, axes_ + count_, {}, [](Axis axis) { return std::abs(axis.stride); });
    std::size_t last = 0;
    for (std::size_t k = 1; k < count_; ++k) {
      if (axes_[k].stride == axes_[last].stride * static_cast<std::ptrdiff_t>(axes_[last].length)) {
        axes_[last].length *= axes_[k].length;
      } else {
        axes_[++last] = axes_[k];
      }
    }
    count_ = last + 1;
  }

  std::size_t size() const { return size_; }
  // Between neighbours in a run.
  std::ptrdiff_t stride() const { return axes_[0].stride; }

  // Calls `visit(offset, index, length)` for each evenly spaced run of the elements from `begin` to
  // `end`. The offset is in bytes.
  template <class Visit>
  void for_each_run(std::size_t begin, std::size_t end, Visit visit) const {
    if (count_ == 1)
      return visit(static_cast<std::ptrdiff_t>(begin) * stride(), begin, end - begin);
    while (begin < end) {
      std::ptrdiff_t offset = 0;
      for (std::size_t k = 0, rest = begin; k < count_; rest /= axes_[k++].length)
        offset += static_cast<std::ptrdiff_t>(rest % axes_[k].length) * axes_[k].stride;
      const std::size_t length = std::min(end - begin, axes_[0].length - begin % axes_[0].length);
      visit(offset, begin, length);
      begin += length;
    }
  }

 private:
  struct Axis {
    std::size_t length;
    std::ptrdiff_t stride;
  };
  static constexpr std::size_t most_axes = 64;  // as in NumPy

  Axis axes_[most_axes];  // the fastest first
  std::size_t count_ = 0, size_ = 1;
};

}  // namespace narrowfloat::runtime
