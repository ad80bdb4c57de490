// Gathers the checks on one step of a loop, so that the loop has a single branch: compilers keep
// constants in registers only for code that runs on every pass.
#pragma once

namespace narrowfloat::NARROWFLOAT_TARGET {

class NeedsFallback {
 public:
  // Lanes are unsigned.
  template <class V>
  NARROWFLOAT_INLINE void if_greater(V a, V b) {
    excess_ |= as<U8>(lane_max(a, b) ^ b);
  }

  NARROWFLOAT_INLINE explicit operator bool() const { return any_greater(excess_, U8{}); }

 private:
  U8 excess_{};
};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
