#pragma once

#include "kernels/select/interface.hpp"
#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::runtime {

// Finds keys by rank without moving any: each vectorised count settles one bit of the answer.
class Bisection {
 public:
  Bisection(const Key* keys, std::size_t n, int bits) : keys_(keys), n_(n), bits_(bits) {}

  Key at(std::size_t rank) {
    if (rank < begin_ || rank > end_ || end_ == 0) {
      found_ = first_key, begin_ = 0, end_ = n_;
      for (int step = 1 << (bits_ - 1); step > 0; step /= 2) {
        const auto middle = static_cast<Key>(found_ + step);
        const std::size_t below = select_.count_below(keys_, n_, middle);
        const bool is_above = below <= rank;
        found_ = is_above ? middle : found_;
        begin_ = is_above ? below : begin_;
        end_ = is_above ? end_ : below;
      }
    }
    return rank < end_ ? found_ : select_.least_above(keys_, n_, found_);
  }

  // How many keys are below the one that `at` last bisected for.
  std::size_t count_below() const { return begin_; }

 private:
  const SelectKernels& select_ = kernels<SelectKernels>();
  const Key* keys_;
  std::size_t n_;
  int bits_;
  Key found_ = 0;
  std::size_t begin_ = 0, end_ = 0;  // the ranks that hold `found_`
};

}  // namespace narrowfloat::runtime
