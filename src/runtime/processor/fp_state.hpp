// The processor's floating-point modes and flags.
#pragma once

#include <cfenv>
#include <cstdint>
#include <narrowfloat/codec.hpp>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace narrowfloat::runtime {

// Sets the default floating-point modes for its scope, whatever another library has left on. On
// exit it restores the caller's modes and flags, and adds only the flags passed to `raise`.
class FpScope {
 public:
  FpScope(const FpScope&) = delete;
  FpScope& operator=(const FpScope&) = delete;

  void raise(Flags flags) { raised_ |= flags; }

#if defined(__x86_64__)
  FpScope() : saved_(_mm_getcsr()) {
    if ((saved_ & ~all_flags) != default_modes) _mm_setcsr(default_modes);
  }

  ~FpScope() {
    // Writing MXCSR is slow, so the inexact and denormal flags, which nobody reads, may stay set.
    const unsigned wanted = saved_ | translate(0x01, 0x04, 0x08);
    if (((_mm_getcsr() ^ wanted) & ~0x22u) != 0) _mm_setcsr(wanted);
  }

 private:
  static constexpr unsigned all_flags = 0x3f, default_modes = 0x1f80;
  unsigned saved_;
#elif defined(__aarch64__)
  FpScope() {
    asm volatile("mrs %0, fpcr\n mrs %1, fpsr" : "=r"(modes_), "=r"(status_) : : "memory");
    if (modes_ != 0) asm volatile("msr fpcr, xzr" : : : "memory");
  }

  ~FpScope() {
    if (modes_ != 0) asm volatile("msr fpcr, %0" : : "r"(modes_) : "memory");
    asm volatile("msr fpsr, %0" : : "r"(status_ | translate(0x01, 0x02, 0x04)) : "memory");
  }

 private:
  std::uint64_t modes_, status_;
#else
  FpScope() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }

  ~FpScope() {
    std::fesetenv(&saved_);
    std::feraiseexcept(static_cast<int>(translate(FE_INVALID, FE_DIVBYZERO, FE_OVERFLOW)));
  }

 private:
  std::fenv_t saved_;
#endif

  unsigned translate(unsigned invalid, unsigned divide_by_zero, unsigned overflow) const {
    return (raised_ & flag::invalid ? invalid : 0) |
           (raised_ & flag::divide_by_zero ? divide_by_zero : 0) |
           (raised_ & flag::overflow ? overflow : 0);
  }

  Flags raised_ = 0;
};

}  // namespace narrowfloat::runtime
