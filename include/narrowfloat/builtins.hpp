// The routines that compilers call for half and bfloat16 on targets without the hardware.
//
// Including this defines them, as weak symbols. They need no C or C++ run time, round once, to
// nearest even, and raise no flags.
#pragma once

#include "scalar.hpp"

namespace narrowfloat::builtins {

// Where the compiler has _Float16, half and bfloat16 travel in floating-point registers.
#ifdef __FLT16_MANT_DIG__
__extension__ using Register = _Float16;
#else
using Register = std::uint16_t;
#endif

// IEEE 754 has a conversion quiet a signalling NaN.
template <class Real>
NARROWFLOAT_INLINE Real extend(std::uint16_t code) {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  const auto bits = std::bit_cast<Bits>(f16::codec.decode<Real>(Bits{code}));
  return std::bit_cast<Real>((code & 0x7fff) > 0x7c00 ? bits | Carrier<Bits>::quiet_nan : bits);
}

template <class Narrow, class Real>
NARROWFLOAT_INLINE std::uint16_t truncate(Real value) {
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  using C = Carrier<Bits>;
  const auto bits = std::bit_cast<Bits>(value);
  return static_cast<std::uint16_t>(
      Narrow::codec.encode((bits & C::magnitude) > C::infinity ? bits | C::quiet_nan : bits).code);
}

extern "C" {

[[gnu::weak]] float __extendhfsf2(Register half) {
  return extend<float>(std::bit_cast<std::uint16_t>(half));
}
[[gnu::weak]] double __extendhfdf2(Register half) {
  return extend<double>(std::bit_cast<std::uint16_t>(half));
}
[[gnu::weak]] Register __truncsfhf2(float value) {
  return std::bit_cast<Register>(truncate<f16>(value));
}
[[gnu::weak]] Register __truncdfhf2(double value) {
  return std::bit_cast<Register>(truncate<f16>(value));
}
[[gnu::weak]] Register __truncsfbf2(float value) {
  return std::bit_cast<Register>(truncate<bf16>(value));
}

// These two pass the half as an integer everywhere.
[[gnu::weak]] float __gnu_h2f_ieee(std::uint16_t half) { return extend<float>(half); }
[[gnu::weak]] std::uint16_t __gnu_f2h_ieee(float value) { return truncate<f16>(value); }

}  // extern "C"

}  // namespace narrowfloat::builtins
