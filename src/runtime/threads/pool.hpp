// The one thread pool.
#pragma once

#include <cstddef>
#include <narrowfloat/codec.hpp>

#include "runtime/threads/function_ref.hpp"

namespace narrowfloat::runtime {

// Counts the calling thread. Workers start when they are first needed.
void set_thread_count(std::size_t count);
std::size_t thread_count();

// How many threads a job of about this many nanoseconds repays.
std::size_t threads_worth(double nanoseconds);

// Runs `task(0)` to `task(count - 1)` on up to `threads` threads, and returns all their flags.
// The caller takes tasks too, and takes them all if the pool is busy with another's. An exception
// from a task is thrown here.
Flags parallel_for(std::size_t count, std::size_t threads, FunctionRef<Flags(std::size_t)> task);

// While one lives, this thread's work can be stopped: `checkpoint` and `parallel_for` call `check`
// often, on this thread alone, and it stops them by throwing.
class Interruptible {
 public:
  explicit Interruptible(void (*check)());
  Interruptible(const Interruptible&) = delete;
  ~Interruptible();

 private:
  void (*outer_check_)();
};

// For a long task to call now and then, on any thread. Throws if its work should stop.
void checkpoint();

}  // namespace narrowfloat::runtime
