// Primitives for 64-bit Arm with the bfloat16 instructions (FEAT_BF16).
#pragma once

#include "simd/neon.hpp"

#define NARROWFLOAT_HAS_BFLOAT16_INSTRUCTIONS
// Unlike those of x86, the instructions used here treat subnormals as any other value.
#define NARROWFLOAT_BFLOAT16_KEEPS_SUBNORMALS

namespace narrowfloat::NARROWFLOAT_TARGET {

// Rounds to nearest even, and keeps NaN payloads.
NARROWFLOAT_INLINE U16 to_bfloat16(Pair<F32> v) {
  const bfloat16x8_t low = vcvtq_low_bf16_f32(as<float32x4_t>(v.low));
  return as<U16>(vreinterpretq_u16_bf16(vcvtq_high_bf16_f32(low, as<float32x4_t>(v.high))));
}

// Each lane of `sum` plus the products of two pairs of bfloat16, by two fused multiply-adds. BFDOT
// would take one instruction, but it rounds to odd and flushes unless FEAT_EBF16 is switched on.
NARROWFLOAT_INLINE F32 dot_bfloat16(U32 a, U32 b, F32 sum) {
  const bfloat16x8_t x = vreinterpretq_bf16_u32(as<uint32x4_t>(a));
  const bfloat16x8_t y = vreinterpretq_bf16_u32(as<uint32x4_t>(b));
  return as<F32>(vbfmlalbq_f32(vbfmlaltq_f32(as<float32x4_t>(sum), x, y), x, y));
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
