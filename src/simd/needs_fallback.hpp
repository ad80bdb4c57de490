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

#if NARROWFLOAT_VECTOR_BYTES == 32
  // A saturating subtraction does the same in one instruction.
  NARROWFLOAT_INLINE void if_greater(U16 a, U16 b) {
    excess_ |= as<U8>(_mm256_subs_epu16(raw(a), raw(b)));
  }
#endif

  NARROWFLOAT_INLINE explicit operator bool() const { return any_greater(excess_, U8{}); }

 private:
  U8 excess_{};
};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
