// Vector types, and the few primitives that differ by instruction set.
//
// Each kernel source is compiled once for each target, with NARROWFLOAT_TARGET naming it. Code
// that uses vectors lives in the namespace of that name, so that the copies never get mixed up;
// cmake/keep_apart.cmake sees to the inline functions that it uses from elsewhere.
// generic.hpp and vector128.hpp say what each primitive does.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <narrowfloat/lanes.hpp>
#include <utility>

namespace narrowfloat::NARROWFLOAT_TARGET {

inline constexpr std::size_t vector_bytes = NARROWFLOAT_VECTOR_BYTES;

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr std::size_t vector_registers = 32;
#else
inline constexpr std::size_t vector_registers = 16;
#endif

template <class T>
struct VectorOf {
  typedef T type __attribute__((vector_size(vector_bytes)));
};
template <class T>
using Vector = typename VectorOf<T>::type;

using U8 = Vector<std::uint8_t>;
using U16 = Vector<std::uint16_t>;
using U32 = Vector<std::uint32_t>;
using U64 = Vector<std::uint64_t>;
using I8 = Vector<std::int8_t>;
using I16 = Vector<std::int16_t>;
using I32 = Vector<std::int32_t>;
using I64 = Vector<std::int64_t>;
using F32 = Vector<float>;
using F64 = Vector<double>;

template <class T>
inline constexpr std::size_t lanes = vector_bytes / sizeof(T);

// What one vector becomes when its lanes double in width; `low` holds the first half.
template <class V>
struct Pair {
  V low, high;
};

// For loops that the compiler vectorises itself, over arrays of any alignment.
template <class T>
struct [[gnu::packed, gnu::may_alias]] Unaligned {
  T value;
};

// Loads and stores need no alignment.
template <class V>
NARROWFLOAT_INLINE V load(const void* from) {
  V value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class V>
NARROWFLOAT_INLINE void store(void* to, V value) {
  std::memcpy(to, &value, sizeof value);
}

template <class V>
NARROWFLOAT_INLINE Pair<V> load_pair(const void* from) {
  return {load<V>(from), load<V>(static_cast<const char*>(from) + sizeof(V))};
}

template <class V>
NARROWFLOAT_INLINE void store(void* to, Pair<V> pair) {
  store(to, pair.low);
  store(static_cast<char*>(to) + sizeof(V), pair.high);
}

template <class To, class From>
NARROWFLOAT_INLINE To as(From value) {
  return (To)value;
}

// 0, 1, 2, ...
template <class V>
NARROWFLOAT_INLINE V lane_indices() {
  return []<std::size_t... i>(std::index_sequence<i...>) {
    return V{static_cast<Lane<V>>(i)...};
  }(std::make_index_sequence<lanes<Lane<V>>>{});
}

// a0 b0 a1 b1 ...
template <class V>
NARROWFLOAT_INLINE Pair<V> interleave(V a, V b) {
  constexpr std::size_t n = lanes<Lane<V>>;
  return [&]<std::size_t... i>(std::index_sequence<i...>) {
    return Pair<V>{__builtin_shufflevector(a, b, (i / 2 + i % 2 * n)...),
                   __builtin_shufflevector(a, b, (n / 2 + i / 2 + i % 2 * n)...)};
  }(std::make_index_sequence<n>{});
}

// The reverse: the even lanes, and the odd.
template <class V>
NARROWFLOAT_INLINE Pair<V> deinterleave(Pair<V> v) {
  return [&]<std::size_t... i>(std::index_sequence<i...>) {
    return Pair<V>{__builtin_shufflevector(v.low, v.high, (2 * i)...),
                   __builtin_shufflevector(v.low, v.high, (2 * i + 1)...)};
  }(std::make_index_sequence<lanes<Lane<V>>>{});
}

template <class V, class Combine>
NARROWFLOAT_INLINE Lane<V> fold_lanes(V vector, Combine combine) {
  if constexpr (sizeof(V) == 2 * sizeof(Lane<V>)) {
    return combine(vector[0], vector[1]);
  } else {
    constexpr std::size_t half = sizeof(V) / sizeof(Lane<V>) / 2;
    return [=]<std::size_t... i>(std::index_sequence<i...>) {
      return fold_lanes(combine(__builtin_shufflevector(vector, vector, i...),
                                __builtin_shufflevector(vector, vector, (half + i)...)),
                        combine);
    }(std::make_index_sequence<half>{});
  }
}

template <class V>
NARROWFLOAT_INLINE Lane<V> or_lanes(V vector) {
  return fold_lanes(vector, [](auto a, auto b) { return a | b; });
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET

#include "simd/features.hpp"
// Each set says there which features it has.
#include NARROWFLOAT_PRIMITIVES
