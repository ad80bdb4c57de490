// Lets one piece of code serve a single integer and a GCC/Clang vector of them.
#pragma once

#include <cstdint>
#include <type_traits>

#define NARROWFLOAT_INLINE [[gnu::always_inline]] inline

namespace narrowfloat {

template <class T>
struct LaneOf {
  using type = T;
};

template <class T>
  requires requires(T vector) { vector[0]; }
struct LaneOf<T> {
  using type = std::remove_cvref_t<decltype(T{}[0])>;
};

template <class T>
using Lane = typename LaneOf<T>::type;

// `value` in every lane.
template <class T, class Value>
NARROWFLOAT_INLINE constexpr T splat(Value value) {
  // Subtracting zero, unlike adding it, leaves a negative zero alone.
  return static_cast<Lane<T>>(value) - T{};
}

template <class T>
NARROWFLOAT_INLINE constexpr T lane_min(T a, T b) {
  return a < b ? a : b;
}

template <class T>
NARROWFLOAT_INLINE constexpr T lane_max(T a, T b) {
  return a > b ? a : b;
}

// The layout of the bfloat16, float32 or float64 whose bits `Bits` holds.
template <class Bits>
struct Carrier {
  using Word = Lane<Bits>;
  static constexpr int width = 8 * sizeof(Word);
  static constexpr int mantissa_bits = width == 16 ? 7 : (width == 32 ? 23 : 52);
  static constexpr int bias = width == 64 ? 1023 : 127;
  static constexpr Word one = 1;
  static constexpr Word sign = one << (width - 1);
  static constexpr Word magnitude = sign - 1;
  static constexpr Word infinity = Word{2 * bias + 1} << mantissa_bits;
  static constexpr Word quiet_nan = infinity | one << (mantissa_bits - 1);

  static constexpr Word power_of_two(int exponent) {
    return static_cast<Word>(static_cast<Word>(exponent + bias) << mantissa_bits);
  }
};

}  // namespace narrowfloat
