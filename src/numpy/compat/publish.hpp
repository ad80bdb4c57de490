// Puts our functions and objects where NumPy or Python had theirs, while other threads may be
// calling through them.
#pragma once

#include <atomic>

namespace narrowfloat::numpy {

inline std::atomic<unsigned> publications;

// Stores `value` in `field`. Call it after all the writes that `value` depends on.
template <class Pointer>
void publish(Pointer& field, Pointer value) {
  ++publications;
  __atomic_store_n(&field, value, __ATOMIC_RELEASE);
}

// A published function calls this first, since NumPy and Python load the field with no ordering.
inline void see_published() { static_cast<void>(publications.load(std::memory_order_acquire)); }

}  // namespace narrowfloat::numpy
