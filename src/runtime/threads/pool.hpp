// The module's thread pool. It is our own because OpenMP's pool hangs in a forked child.
#pragma once

#include <cstddef>
#include <narrowfloat/codec.hpp>

#include "runtime/threads/function_ref.hpp"

namespace narrowfloat::runtime {

// The count includes the calling thread. Workers start when they are first needed.
void set_thread_count(std::size_t count);
std::size_t thread_count();

// How many threads are worth waking for a job that would take one thread this many nanoseconds.
std::size_t threads_worth(double nanoseconds);

// Runs `task(0)` to `task(count - 1)` on up to `threads` threads, and returns all their flags. The
// caller runs tasks too, and runs them all if the pool is busy. A task's exception is rethrown
// here.
Flags parallel_for(std::size_t count, std::size_t threads, FunctionRef<Flags(std::size_t)> task);

// Within the scope of an Interruptible, `checkpoint` and `parallel_for` often call `check`, on the
// thread that made the Interruptible and no other. `check` stops the work by throwing.
class Interruptible {
 public:
  explicit Interruptible(void (*check)());
  Interruptible(const Interruptible&) = delete;
  ~Interruptible();

 private:
  void (*outer_check_)();
};

// A long task calls this now and then, on any thread. It throws if the work should stop.
void checkpoint();

}  // namespace narrowfloat::runtime
