// Instructions that only some processors of an instruction set have.
#pragma once

namespace narrowfloat::NARROWFLOAT_TARGET {

enum class Feature { vbmi, bf16 };

// Whether this set has code for the feature. Guard that code with `if constexpr`.
template <Feature>
inline constexpr bool may_use = false;
#ifdef NARROWFLOAT_HAS_FAST_BYTE_TABLE
template <>
inline constexpr bool may_use<Feature::vbmi> = true;
#endif
#ifdef NARROWFLOAT_HAS_BFLOAT16_INSTRUCTIONS
template <>
inline constexpr bool may_use<Feature::bf16> = true;
#endif

// Whether to run that code on this processor.
template <Feature feature>
bool uses() {
  return may_use<feature>;
}

// A table that lies in registers. It needs Feature::vbmi.
using FastByteTable = ByteTable;

}  // namespace narrowfloat::NARROWFLOAT_TARGET
