// Runs a body that handles a fixed number of elements over arrays of any length.
#pragma once

#include <type_traits>

#include "simd/simd.hpp"

// For lambdas that a loop must have inline.
#define NARROWFLOAT_BODY __attribute__((always_inline))
// Small loops over registers must be unrolled for the arrays to be registers.
#define NARROWFLOAT_UNROLL _Pragma("GCC unroll 32")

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

// Asks for memory that a forward pass will soon reach; it need not exist.
NARROWFLOAT_INLINE void prefetch(const void* position, std::ptrdiff_t ahead = 2048) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(position) + ahead));
}

// Runs whole steps until one needs the fallback, and returns the elements done. With no calls in it
// and its own copy of the `Fast` at `shared`, this loop keeps its constants in registers.
template <std::size_t step, std::size_t steps_together, class Fast, class... Pointers>
[[gnu::noinline]] std::size_t run_until_fallback(const void* shared, std::size_t index,
                                                 std::size_t n, Pointers... pointers) {
  const Fast fast = *static_cast<const Fast*>(shared);
  std::size_t i = 0;
  const auto run = [&]<std::size_t... k>(std::index_sequence<k...>) NARROWFLOAT_BODY {
    for (; i + sizeof...(k) * step <= n; i += sizeof...(k) * step) {
      NeedsFallback fallback;
      const auto start = [&](std::size_t at) NARROWFLOAT_BODY {
        return fast(fallback, index + at, (pointers + at)...);
      };
      const decltype(start(0)) writes[] = {start(i + k * step)...};
      if (fallback) [[unlikely]]
        return;
      (writes[k](), ...);
    }
  };
  run(std::make_index_sequence<steps_together>{});
  if constexpr (steps_together > 1) run(std::make_index_sequence<1>{});
  return i;
}

// The two bodies of a `stream`, behind pointers. The code that calls them is then compiled once
// for each list of element types, rather than once for every kernel.
template <class... Elements>
struct Bodies {
  const void *fast, *slow;
  std::size_t (*run_fast)(const void* fast, std::size_t index, std::size_t n, Elements*...);
  void (*run_slow)(const void* slow, std::size_t index, std::size_t n, Elements*...);
};

template <std::size_t step, class Out, class... Others>
[[gnu::noinline]] void run_bodies(const Bodies<Out, Others...>& bodies, std::size_t n, Out* out,
                                  Others*... others) {
  const auto whole_steps = [&](std::size_t index, std::size_t count, auto*... at) {
    for (std::size_t i = 0; i < count;) {
      const std::size_t run = bodies.run_fast(bodies.fast, index + i, count - i, (at + i)...);
      i += run;
      // Where unusual values are common, do not start the fast loop again for every step.
      const std::size_t slowly = lane_min(count - i, run == 0 ? 4 * step : step);
      if (slowly != 0) bodies.run_slow(bodies.slow, index + i, slowly, (at + i)...);
      i += slowly;
    }
  };
  const auto partial_step = [&](std::size_t index, std::size_t count) {
    whole_steps(index, step, Padded<Out, step>(out + index, count, false).data(),
                Padded<Others, step>(others + index, count).data()...);
  };

  // NumPy aligns to 16 bytes, and a store that straddles two cache lines costs as much as two.
  constexpr std::size_t alignment = lane_min(vector_bytes, step * sizeof(Out));
  const std::size_t misaligned = -reinterpret_cast<std::uintptr_t>(out) % alignment / sizeof(Out);
  const std::size_t head = n >= 64 * step ? misaligned : 0, body = (n - head) / step * step;
  if (head != 0) partial_step(0, head);
  if (body != 0) whole_steps(head, body, out + head, (others + head)...);
  if (head + body != n) partial_step(head + body, n - head - body);
}

template <std::size_t step, class Slow, class... Pointers>
void run_slowly(const void* slow, std::size_t index, std::size_t n, Pointers... pointers) {
  for (std::size_t i = 0; i < n; i += step)
    (*static_cast<const Slow*>(slow))(index + i, (pointers + i)...);
}

// Calls `fast(fallback, index, out + index, others + index...)` for each `step` elements. It
// returns a function that writes its results. If it has asked for the fallback, `slow` gets the
// same call, less `fallback`, instead. `out` is only written; the others that are not const are
// read and written.
template <std::size_t step, std::size_t steps_together = 1, class Fast, class Slow, class Out,
          class... Others>
NARROWFLOAT_INLINE void stream(std::size_t n, const Fast& fast, const Slow& slow, Out* out,
                               Others*... others) {
  const Bodies<Out, Others...> bodies{&fast, &slow, run_until_fallback<step, steps_together, Fast>,
                                      run_slowly<step, Slow>};
  run_bodies<step>(bodies, n, out, others...);
}

// The `slow` of a body that never needs the fallback.
inline constexpr auto never = [](auto...) {};

// What a `fast` body returns. The store waits, since the fallback may need an input it overwrites.
template <class V>
NARROWFLOAT_INLINE auto storing(void* to, V value) {
  return [=]() NARROWFLOAT_BODY { store(to, value); };
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
