// Primitives that compilers build well from plain vector code when vectors have 128 bits.
#pragma once

namespace narrowfloat::NARROWFLOAT_TARGET {

// Zero-extends each lane.
NARROWFLOAT_INLINE Pair<U32> widen(U16 v) {
  return {as<U32>(__builtin_shufflevector(v, U16{}, 0, 8, 1, 9, 2, 10, 3, 11)),
          as<U32>(__builtin_shufflevector(v, U16{}, 4, 12, 5, 13, 6, 14, 7, 15))};
}
NARROWFLOAT_INLINE Pair<U64> widen(U32 v) {
  return {as<U64>(__builtin_shufflevector(v, U32{}, 0, 4, 1, 5)),
          as<U64>(__builtin_shufflevector(v, U32{}, 2, 6, 3, 7))};
}

// The reverse of `widen`. The values must fit.
NARROWFLOAT_INLINE U8 narrow(U16 low, U16 high) {
  return __builtin_shufflevector(as<U8>(low), as<U8>(high), 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20,
                                 22, 24, 26, 28, 30);
}
NARROWFLOAT_INLINE U16 narrow(U32 low, U32 high) {
  return __builtin_shufflevector(as<U16>(low), as<U16>(high), 0, 2, 4, 6, 8, 10, 12, 14);
}
NARROWFLOAT_INLINE U32 narrow(U64 low, U64 high) {
  return __builtin_shufflevector(as<U32>(low), as<U32>(high), 0, 2, 4, 6);
}

// To and from the upper half of each 32-bit lane; and the lower half, whatever the upper holds.
NARROWFLOAT_INLINE Pair<U32> widen_upper(U16 v) {
  return {as<U32>(__builtin_shufflevector(U16{}, v, 0, 8, 1, 9, 2, 10, 3, 11)),
          as<U32>(__builtin_shufflevector(U16{}, v, 4, 12, 5, 13, 6, 14, 7, 15))};
}
NARROWFLOAT_INLINE U16 narrow_upper(U32 low, U32 high) {
  return __builtin_shufflevector(as<U16>(low), as<U16>(high), 1, 3, 5, 7, 9, 11, 13, 15);
}

NARROWFLOAT_INLINE U16 narrow_lower(U32 low, U32 high) { return narrow(low, high); }

// Whether each 16-bit lane can be shifted by a count of its own in one instruction.
#ifdef __ARM_NEON
inline constexpr bool has_word_shifts = true;
#else
inline constexpr bool has_word_shifts = false;
#endif

// One byte of memory for each 16-bit lane.
NARROWFLOAT_INLINE U16 load_bytes(const void* from) {
  const U8 v = as<U8>(U64{load<std::uint64_t>(from), 0});
  return as<U16>(
      __builtin_shufflevector(v, U8{}, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
}
NARROWFLOAT_INLINE void store_bytes(void* to, U16 v) { store(to, as<U64>(narrow(v, v))[0]); }

// One byte of memory for each 32-bit lane.
NARROWFLOAT_INLINE U32 load_bytes_wide(const void* from) {
  const U8 v = as<U8>(U32{load<std::uint32_t>(from), 0, 0, 0});
  return widen(as<U16>(interleave(v, U8{}).low)).low;
}

// A store, to an aligned address, that may bypass the cache; and the fence that ends a run of them.
NARROWFLOAT_INLINE void store_streaming(void* to, U8 v) { store(to, v); }
NARROWFLOAT_INLINE void finish_streaming() {}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
