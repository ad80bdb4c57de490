// Primitives for 64-bit Arm.
#pragma once

#include <arm_neon.h>

#include "simd/vector128.hpp"

// The generic kernels are compiled for Arm too, so the compiler's own macros do not tell.
#define NARROWFLOAT_IS_NEON

namespace narrowfloat::NARROWFLOAT_TARGET {

NARROWFLOAT_INLINE Pair<F64> widen(F32 v) {
  const auto floats = as<float32x4_t>(v);
  return {as<F64>(vcvt_f64_f32(vget_low_f32(floats))), as<F64>(vcvt_high_f64_f32(floats))};
}
NARROWFLOAT_INLINE F32 narrow(F64 low, F64 high) {
  return as<F32>(vcvt_high_f32_f64(vcvt_f32_f64(as<float64x2_t>(low)), as<float64x2_t>(high)));
}

// Truncates, and sets the last bit of an inexact result, so that a second rounding is harmless.
NARROWFLOAT_INLINE F32 narrow_to_odd(Pair<F64> v) {
  return as<F32>(
      vcvtx_high_f32_f64(vcvtx_f32_f64(as<float64x2_t>(v.low)), as<float64x2_t>(v.high)));
}

NARROWFLOAT_INLINE F32 permute(F32 v, U32 indices) {
  // The look-up works on bytes, so each index becomes the places of its lane's four bytes.
  const U32 places = (indices & 3) * 0x04040404 + 0x03020100;
  return as<F32>(vqtbl1q_u8(as<uint8x16_t>(v), as<uint8x16_t>(places)));
}

// As in needs_fallback.hpp, but NEON compares unsigned lanes in one instruction.
class NeedsFallback {
 public:
  template <class V>
  NARROWFLOAT_INLINE void if_greater(V a, V b) {
    const U16 mask = as<U16>(a > b);
    greater_ |= sizeof(Lane<V>) == 1 ? mask | mask >> 8 : mask;
  }

  // Unlike an intrinsic, `narrow` lets GCC drop this test from a loop that checks nothing.
  NARROWFLOAT_INLINE explicit operator bool() const {
    return as<U64>(narrow(greater_, greater_))[0] != 0;
  }

 private:
  U16 greater_{};  // only the low byte of each lane is read
};

template <class V>
NARROWFLOAT_INLINE bool any_greater(V a, V b) {
  const auto mask = as<uint32x4_t>(a > b);
  return as<U64>(vpmaxq_u32(mask, mask))[0] != 0;
}

inline constexpr bool has_half_conversion = true;

NARROWFLOAT_INLINE Pair<F32> from_half(U16 v) {
  const auto halves = as<float16x8_t>(v);
  return {as<F32>(vcvt_f32_f16(vget_low_f16(halves))), as<F32>(vcvt_high_f32_f16(halves))};
}
NARROWFLOAT_INLINE Pair<F32> load_half(const std::uint16_t* from) {
  return from_half(load<U16>(from));
}
NARROWFLOAT_INLINE U16 to_half(Pair<F32> v) {
  return as<U16>(vcvt_high_f16_f32(vcvt_f16_f32(as<float32x4_t>(v.low)), as<float32x4_t>(v.high)));
}

NARROWFLOAT_INLINE F32 square_root(F32 v) { return as<F32>(vsqrtq_f32(as<float32x4_t>(v))); }

NARROWFLOAT_INLINE F32 multiply_add(F32 a, F32 b, F32 c) {
  return as<F32>(vfmaq_f32(as<float32x4_t>(c), as<float32x4_t>(a), as<float32x4_t>(b)));
}

class ByteTable {
 public:
  explicit ByteTable(const std::uint8_t* entries) {
    for (int i = 0; i < 4; ++i) quarters_[i] = vld1q_u8_x4(entries + 64 * i);
  }

  NARROWFLOAT_INLINE U8 operator()(U8 indices) const {
    uint8x16_t found = vdupq_n_u8(0);
    for (const uint8x16x4_t& quarter : quarters_) {
      found = vqtbx4q_u8(found, quarter, as<uint8x16_t>(indices));
      indices -= 64;
    }
    return as<U8>(found);
  }

 private:
  uint8x16x4_t quarters_[4];
};
using FastByteTable = ByteTable;

template <>
inline constexpr bool may_use<Feature::bf16> = true;

// Unlike those of x86, the instructions used here treat subnormals as any other value.
#define NARROWFLOAT_BFLOAT16_KEEPS_SUBNORMALS

// The assembler refuses an extension's instructions until it is told of the extension. Clang 16
// has no name for this one, and heeds `.arch` only when some extension is named.
#ifdef __clang__
#define NARROWFLOAT_WITH_BF16 ".arch armv8.6-a+simd\n"
#else
#define NARROWFLOAT_WITH_BF16 ".arch_extension bf16\n"
#endif

NARROWFLOAT_INLINE U16 to_bfloat16(Pair<F32> v, NeedsFallback&) {
  U16 codes;
  asm volatile(NARROWFLOAT_WITH_BF16 "bfcvtn %0.4h, %1.4s" : "=w"(codes) : "w"(v.low));
  asm volatile(NARROWFLOAT_WITH_BF16 "bfcvtn2 %0.8h, %1.4s" : "+w"(codes) : "w"(v.high));
  return codes;
}

// BFDOT would take one instruction, but it rounds to odd and flushes unless FEAT_EBF16 is on.
NARROWFLOAT_INLINE F32 dot_bfloat16(U32 a, U32 b, F32 sum) {
  asm volatile(NARROWFLOAT_WITH_BF16 "bfmlalt %0.4s, %1.8h, %2.8h" : "+w"(sum) : "w"(a), "w"(b));
  asm volatile(NARROWFLOAT_WITH_BF16 "bfmlalb %0.4s, %1.8h, %2.8h" : "+w"(sum) : "w"(a), "w"(b));
  return sum;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
