// How a kernel asks for a feature, and the primitives that need one.
//
// The compiler is never told of a feature, so it cannot use one in code that every processor runs.
// The primitives are inline assembly instead. That assembly must be volatile, or the compiler
// could move it out of the branch that tests for the feature.
#pragma once

#include "simd/feature_set.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// Whether this set has code for the feature. Guard that code with `if constexpr`.
template <Feature>
inline constexpr bool may_use = false;

// Whether to run that code on this processor.
template <Feature feature>
NARROWFLOAT_INLINE bool uses() {
  return may_use<feature> && (features_in_use & bit_of(feature));
}

class NeedsFallback;

// Feature::bf16. Rounds to nearest even, and keeps NaN payloads. It may decline subnormals.
U16 to_bfloat16(Pair<F32> v, NeedsFallback& fallback);
// Feature::bf16. Each lane of `sum` plus the products of two pairs of bfloat16.
F32 dot_bfloat16(U32 a, U32 b, F32 sum);

// Feature::vbmi. Looks up the low seven bits of each byte in 128 entries.
U8 look_up_128(const U8* entries, U8 indices);
// FastByteTable is a ByteTable that uses that look-up. In a set without it, the two are the same.

// 16-bit words, from one table of their low bytes and one of their high bytes.
template <class Table>
NARROWFLOAT_INLINE Pair<U8> look_up_both(const Table& low, const Table& high, U8 indices) {
  return interleave(low(indices), high(indices));
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
