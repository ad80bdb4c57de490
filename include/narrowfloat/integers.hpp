// Integers of fewer than eight bits: their table, and a value type for each.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace narrowfloat {

// A code is the low `bits` of a byte, in two's complement if signed.
struct IntegerFormat {
  const char* name;
  int bits;
  bool is_signed;

  constexpr int min() const { return is_signed ? -(1 << (bits - 1)) : 0; }
  constexpr int max() const { return min() + mask(); }
  constexpr int mask() const { return (1 << bits) - 1; }

  // Bits above the format's width are ignored.
  constexpr int decode(std::uint8_t code) const { return ((code - min()) & mask()) + min(); }
  // A value out of range wraps around.
  constexpr std::uint8_t encode(std::uint64_t value) const {
    return static_cast<std::uint8_t>(value & static_cast<unsigned>(mask()));
  }
};

inline constexpr IntegerFormat integer_formats[] = {
    {"int1", 1, true},   {"int2", 2, true},   {"int4", 4, true},
    {"uint1", 1, false}, {"uint2", 2, false}, {"uint4", 4, false},
};

// An unknown name does not compile.
consteval std::size_t integer_row_named(std::string_view name) {
  std::size_t row = 0;
  while (name != integer_formats[row].name) ++row;
  return row;
}

// One byte. Making one is explicit and wraps around, as does its own arithmetic. It converts to int
// implicitly, so arithmetic with other types happens in those.
template <std::size_t row>
class Integer {
 public:
  static constexpr IntegerFormat format = integer_formats[row];

  Integer() = default;
  template <std::integral Value>
  constexpr explicit Integer(Value value)
      : code_(format.encode(static_cast<std::uint64_t>(value))) {}

  static constexpr Integer from_bits(std::uint8_t code) { return Integer(code); }
  constexpr std::uint8_t bits() const { return format.encode(code_); }
  constexpr operator int() const { return format.decode(code_); }

  // Division truncates, as it does for C++'s own integers.
  friend constexpr Integer operator+(Integer a, Integer b) { return Integer(int(a) + int(b)); }
  friend constexpr Integer operator-(Integer a, Integer b) { return Integer(int(a) - int(b)); }
  friend constexpr Integer operator*(Integer a, Integer b) { return Integer(int(a) * int(b)); }
  friend constexpr Integer operator/(Integer a, Integer b) { return Integer(int(a) / int(b)); }
  friend constexpr Integer operator%(Integer a, Integer b) { return Integer(int(a) % int(b)); }
  constexpr Integer operator-() const { return Integer(-int(*this)); }
  constexpr Integer& operator+=(Integer other) { return *this = *this + other; }
  constexpr Integer& operator-=(Integer other) { return *this = *this - other; }
  constexpr Integer& operator*=(Integer other) { return *this = *this * other; }

 private:
  std::uint8_t code_;
};

using int1 = Integer<integer_row_named("int1")>;
using int2 = Integer<integer_row_named("int2")>;
using int4 = Integer<integer_row_named("int4")>;
using uint1 = Integer<integer_row_named("uint1")>;
using uint2 = Integer<integer_row_named("uint2")>;
using uint4 = Integer<integer_row_named("uint4")>;

}  // namespace narrowfloat
