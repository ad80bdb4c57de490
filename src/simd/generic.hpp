// Primitives for any processor: no intrinsics.
#pragma once

#include "simd/vector128.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// Between float32 and float64. Narrowing rounds to nearest.
NARROWFLOAT_INLINE Pair<F64> widen(F32 v) { return {F64{v[0], v[1]}, F64{v[2], v[3]}}; }
NARROWFLOAT_INLINE F32 narrow(F64 low, F64 high) {
  return F32{float(low[0]), float(low[1]), float(high[0]), float(high[1])};
}

// The lanes of `v` that the low bits of the indices choose.
NARROWFLOAT_INLINE F32 permute(F32 v, U32 indices) {
  const U32 i = indices & 3;
  return F32{v[i[0]], v[i[1]], v[i[2]], v[i[3]]};
}

// Whether any lane of `a` exceeds that of `b`, both taken as unsigned.
template <class V>
NARROWFLOAT_INLINE bool any_greater(V a, V b) {
  const U64 mask = as<U64>(a > b);
  return (mask[0] | mask[1]) != 0;
}

// IEEE half to and from float32, where the processor has it. Signalling NaNs come out quiet.
inline constexpr bool has_half_conversion = false;
Pair<F32> from_half(U16);
Pair<F32> load_half(const std::uint16_t*);
U16 to_half(Pair<F32>);

NARROWFLOAT_INLINE F32 square_root(F32 v) {
  for (std::size_t i = 0; i < lanes<float>; ++i) v[i] = __builtin_sqrtf(v[i]);
  return v;
}

// a * b + c, rounded once or twice: only for sums, whose bits may depend on the target.
NARROWFLOAT_INLINE F32 multiply_add(F32 a, F32 b, F32 c) { return a * b + c; }

// Maps each byte of a vector through 256 entries.
class ByteTable {
 public:
  explicit ByteTable(const std::uint8_t* entries) : entries_(entries) {}

  NARROWFLOAT_INLINE U8 operator()(U8 indices) const {
    U8 found{};
    for (std::size_t i = 0; i < vector_bytes; ++i) found[i] = entries_[indices[i]];
    return found;
  }

 private:
  const std::uint8_t* entries_;
};
using FastByteTable = ByteTable;

}  // namespace narrowfloat::NARROWFLOAT_TARGET

#include "simd/needs_fallback.hpp"
