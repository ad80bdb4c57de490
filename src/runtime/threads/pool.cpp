#include "runtime/threads/pool.hpp"

#if !defined(_WIN32)
#include <pthread.h>
#include <signal.h>
#endif

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "runtime/processor/fp_state.hpp"

namespace narrowfloat::runtime {
namespace {

// Waking a thread takes tens of microseconds, so each must be given more work than that.
constexpr double least_nanoseconds_a_thread = 25'000;

// Jobs tend to come in bursts, so a waiting thread spins this long before it sleeps.
constexpr std::chrono::microseconds patience{60};

// How often a caller that waits for its workers looks for an interruption.
constexpr std::chrono::milliseconds checkpoint_interval{20};

std::atomic<std::size_t> configured_threads{1};

template <class Condition>
void spin_briefly_until(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
}

#if defined(_WIN32)
// Windows has no fork, and runs no signal's handler on a thread that is doing something else.
struct SignalsBlocked {};
void call_in_forked_child(void (*)()) {}
#else
// Blocks signals in its scope. New workers inherit the mask, leaving signals to the user's threads.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE}) sigdelset(&all, fault);
    pthread_sigmask(SIG_SETMASK, &all, &before_);
  }
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

void call_in_forked_child(void (*function)()) { pthread_atfork(nullptr, nullptr, function); }
#endif

class Job;

thread_local void (*interruption_check)() = nullptr;
thread_local const Job* job_being_helped = nullptr;

// Ends a worker's task once another task of the job has thrown.
struct Abandoned {};

class Job {
 public:
  Job(std::size_t count, FunctionRef<Flags(std::size_t)> task) : count_(count), task_(task) {}

  // If `work` throws, the job is over, and `result` throws the first such exception.
  template <class Work>
  void attempt(Work work) noexcept {
    try {
      work();
    } catch (...) {
      next_ = count_;
      if (!failed_.exchange(true)) error_ = std::current_exception();
    }
  }

  void take_tasks() noexcept {
    attempt([&] {
      for (std::size_t i; (i = next_++) < count_; checkpoint()) {
        if (const Flags flags = task_(i)) flags_ |= flags;
      }
    });
  }

  bool has_failed() const { return failed_; }

  Flags result() const {
    if (error_) std::rethrow_exception(error_);
    return flags_;
  }

 private:
  const std::size_t count_;
  const FunctionRef<Flags(std::size_t)> task_;
  std::atomic<std::size_t> next_{0};
  std::atomic<Flags> flags_{0};
  std::atomic<bool> failed_{false};
  std::exception_ptr error_;
};

class Pool {
 public:
  void run(Job& job, std::size_t helpers) {
    if (in_use_.exchange(true)) return job.take_tasks();
    start_workers(helpers);
    {
      const std::lock_guard lock(mutex_);
      job_ = &job;
      vacancies_ = helpers;
    }
    for (std::size_t i = 0; i < helpers; ++i) job_offered_.notify_one();
    job.take_tasks();

    // Workers that have not woken by now are not waited for.
    std::unique_lock lock(mutex_);
    vacancies_ = 0;
    lock.unlock();
    spin_briefly_until([&] { return working_ == 0; });
    lock.lock();
    while (!job_left_.wait_for(lock, checkpoint_interval, [&] { return working_ == 0; })) {
      lock.unlock();
      if (!job.has_failed()) job.attempt(checkpoint);
      lock.lock();
    }
    in_use_ = false;
  }

 private:
  void start_workers(std::size_t wanted) {
    if (workers_ >= wanted) return;
    [[maybe_unused]] const SignalsBlocked blocked{};
    try {
      for (; workers_ < wanted; ++workers_) std::thread([this] { work(); }).detach();
    } catch (const std::exception&) {
      // The job gets done by however many threads the system allows.
    }
  }

  [[noreturn]] void work() {
    const FpScope default_modes;
    while (true) {
      spin_briefly_until([&] { return vacancies_ > 0; });
      std::unique_lock lock(mutex_);
      job_offered_.wait(lock, [&] { return vacancies_ > 0; });
      --vacancies_;
      ++working_;
      Job& job = *job_;
      job_being_helped = &job;
      lock.unlock();
      job.take_tasks();
      lock.lock();
      if (--working_ == 0) job_left_.notify_one();
    }
  }

  std::atomic<bool> in_use_{false};
  std::size_t workers_ = 0;  // belongs to whoever set in_use_

  std::mutex mutex_;  // held to change what follows
  std::condition_variable job_offered_, job_left_;
  Job* job_ = nullptr;
  std::atomic<std::size_t> vacancies_{0}, working_{0};
};

// The pool is never destroyed, because its workers are still waiting in it at exit. A forked child
// has no workers and may have inherited a locked mutex, so it gets a new pool.
alignas(Pool) unsigned char pool_storage[sizeof(Pool)];
Pool* pool = [] {
  call_in_forked_child([] { pool = new (pool_storage) Pool; });
  return new (pool_storage) Pool;
}();

}  // namespace

void set_thread_count(std::size_t count) { configured_threads = std::max<std::size_t>(count, 1); }

std::size_t thread_count() { return configured_threads.load(std::memory_order_relaxed); }

std::size_t threads_worth(double nanoseconds) {
  const auto most = static_cast<double>(thread_count());
  return static_cast<std::size_t>(std::clamp(nanoseconds / least_nanoseconds_a_thread, 1.0, most));
}

Interruptible::Interruptible(void (*check)())
    : outer_check_(std::exchange(interruption_check, check)) {}

Interruptible::~Interruptible() { interruption_check = outer_check_; }

void checkpoint() {
  if (job_being_helped != nullptr && job_being_helped->has_failed()) throw Abandoned{};
  if (const auto check = interruption_check) {
    const Interruptible not_while_checking(nullptr);  // a signal's handler may call us
    check();
  }
}

Flags parallel_for(std::size_t count, std::size_t threads, FunctionRef<Flags(std::size_t)> task) {
  threads = std::min(threads, count);
  if (threads <= 1) {
    Flags flags = 0;
    for (std::size_t i = 0; i < count; ++i) {
      if (i != 0) checkpoint();
      flags |= task(i);
    }
    return flags;
  }
  Job job(count, task);
  pool->run(job, threads - 1);
  return job.result();
}

}  // namespace narrowfloat::runtime
