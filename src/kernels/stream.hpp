// Runs a body that handles a fixed number of elements over arrays of any length.
#pragma once

#include <type_traits>

#include "simd/simd.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// A stand-in for fewer than `step` elements of an array. Spare lanes repeat the first element, so
// they raise no flag and take no slow path that the real ones do not.
template <class T, std::size_t step>
class Padded {
  using Value = std::remove_const_t<T>;
  static constexpr std::size_t capacity = step < lanes<T> ? lanes<T> : step;

 public:
  NARROWFLOAT_INLINE Padded(T* origin, std::size_t count, bool read = true)
      : origin_(origin), bytes_(count * sizeof(T)) {
    if (!read) {
      store(values_, U8{});  // the body may fill less than a vector
      return;
    }
    const U8 fill = as<U8>(splat<Vector<Value>>(load<Value>(origin)));
#ifdef NARROWFLOAT_HAS_MASKED_MEMORY
    for (std::size_t i = 0; i < capacity; i += lanes<T>) {
      store(values_ + i, load_prefix(origin + i, bytes_from(i), fill));
    }
#else
    for (std::size_t i = 0; i < capacity; i += lanes<T>) store(values_ + i, fill);
    std::memcpy(values_, origin, bytes_);
#endif
  }

  NARROWFLOAT_INLINE ~Padded() {
    if constexpr (!std::is_const_v<T>) {
#ifdef NARROWFLOAT_HAS_MASKED_MEMORY
      for (std::size_t i = 0; i < capacity; i += lanes<T>) {
        store_prefix(origin_ + i, bytes_from(i), load<U8>(values_ + i));
      }
#else
      std::memcpy(origin_, values_, bytes_);
#endif
    }
  }

  NARROWFLOAT_INLINE T* data() { return values_; }

 private:
  std::ptrdiff_t bytes_from(std::size_t index) const {
    return static_cast<std::ptrdiff_t>(bytes_ - index * sizeof(T));
  }

  alignas(vector_bytes) Value values_[capacity];
  T* origin_;
  std::size_t bytes_;
};

// Calls `body(index, out + index, others + index...)` for each `step` elements. `out` is only
// written; of the others, those that are not const are read and written.
template <std::size_t step, class Body, class Out, class... Others>
NARROWFLOAT_INLINE void stream(std::size_t n, Body body, Out* out, Others*... others) {
  // NumPy aligns to 16 bytes, and a store that straddles two cache lines costs as much as two.
  constexpr std::size_t alignment = lane_min(vector_bytes, step * sizeof(Out));
  const std::size_t misaligned = -reinterpret_cast<std::uintptr_t>(out) % alignment / sizeof(Out);
  std::size_t i = 0, partial = n >= 16 * step ? misaligned : (n < step ? n : 0);
  while (true) {
    if (partial != 0) {
      body(i, Padded<Out, step>(out + i, partial, false).data(),
           Padded<Others, step>(others + i, partial).data()...);
      i += partial;
    }
    for (; i + step <= n; i += step) body(i, out + i, (others + i)...);
    if (i == n) return;
    partial = n - i;
  }
}

// For lambdas that a loop must have inline.
#define NARROWFLOAT_BODY __attribute__((always_inline))

}  // namespace narrowfloat::NARROWFLOAT_TARGET
