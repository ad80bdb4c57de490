// Plain loops over bytes, which the compiler vectorises.
#include <algorithm>
#include <functional>

#include "kernels/cast/narrow_integers.hpp"
#include "kernels/integer/interface.hpp"
#include "simd/simd.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

using Byte = std::uint8_t;
using Value = std::int8_t;
using enum IntegerOperation::Result;

// An output is an input, or trails it, or lies apart: never ahead of it. So no step of a loop needs
// the result of an earlier one.
#ifdef __clang__
#define INDEPENDENT_STEPS _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT_STEPS _Pragma("GCC ivdep")
#endif

// Which values of an operation's last input raise which flags.
struct Never {
  static constexpr Flags flags = 0;
  static bool at(Value) { return false; }
};
template <Flags raised = flag::divide_by_zero>
struct AtZero {
  static constexpr Flags flags = raised;
  static bool at(Value y) { return y == 0; }
};
struct BelowZero {
  static constexpr Flags flags = negative_exponent;
  static bool at(Value y) { return y < 0; }
};

// `Function` takes the first input and the last, which for a function of one are the same.
template <std::size_t inputs, IntegerOperation::Result result, class Function, class Raises>
Flags apply(Element element, char* const* operands, std::size_t n) {
  const NarrowIntegers format(element);
  const auto bytes = [&](std::size_t k) { return reinterpret_cast<Byte*>(operands[k]); };
  const Byte *const a = bytes(0), *const b = bytes(inputs - 1);
  Byte *const out = bytes(inputs), *const second_out = bytes(inputs + (result == two_int8));
  Byte raises = 0;
  INDEPENDENT_STEPS
  for (std::size_t i = 0; i < n; ++i) {
    const Value x = format(a[i]), y = format(b[i]);
    const auto value = Function{}(x, y);
    if constexpr (result == two_int8) {
      out[i] = static_cast<Byte>(value.quotient);
      second_out[i] = static_cast<Byte>(value.remainder);
    } else {
      out[i] = result == wrapped ? format.encode(value) : static_cast<Byte>(value);
    }
    raises |= Raises::at(y);
  }
  return raises ? Raises::flags : 0;
}

template <IntegerOperation::Result result, class Raises = Never, class Function>
constexpr IntegerOperation binary(const char* name, Function) {
  return {name, 2, result, apply<2, result, Function, Raises>, Raises::flags};
}

template <class Function>
struct OfFirst {
  auto operator()(Value x, Value) const { return Function{}(x); }
};

template <IntegerOperation::Result result, class Raises = Never, class Function>
constexpr IntegerOperation unary(const char* name, Function) {
  return {name, 1, result, apply<1, result, OfFirst<Function>, Raises>, Raises::flags};
}

constexpr auto same = [](Value x) { return x; };
constexpr auto never = [](Value) { return false; };
constexpr auto larger = [](Value x, Value y) { return x > y ? x : y; };
constexpr auto smaller = [](Value x, Value y) { return x < y ? x : y; };

struct Division {
  Value quotient, remainder;
};

// As Python's divmod if it `floors`, or else as C's. Dividing by zero gives zeros, as in NumPy.
template <bool floors>
NARROWFLOAT_INLINE Division divide(Value x, Value y) {
  // Vectors divide only floats. The offset makes the quotient positive, so truncating floors it.
  constexpr int offset = floors ? 16 : 0;
  const float shifted = static_cast<float>(x) / static_cast<float>(y == 0 ? 1 : y) + offset;
  const auto quotient = static_cast<Value>(static_cast<int>(shifted) - offset);
  const auto remainder = static_cast<Value>(x - quotient * y);
  return {y == 0 ? Value{0} : quotient, y == 0 ? Value{0} : remainder};
}

NARROWFLOAT_INLINE Byte magnitude(Value x) { return static_cast<Byte>(x < 0 ? -x : x); }

// By squaring: an exponent has four bits.
NARROWFLOAT_INLINE Byte power(Value x, Value y) {
  Byte result = 1, square = static_cast<Byte>(x);
  for (int bit = 0; bit < 4; ++bit, square = static_cast<Byte>(square * square))
    result = static_cast<Byte>(result * ((y & 1 << bit) != 0 ? square : Byte{1}));
  return result;
}

// Euclid's subtractions, as many as the worst pair needs: 15 and 1. They leave one number zero.
NARROWFLOAT_INLINE Byte gcd(Value x, Value y) {
  Byte a = magnitude(x), b = magnitude(y);
#pragma GCC unroll 15
  for (int step = 0; step < 15; ++step) {
    const Byte low = a < b ? a : b, high = a < b ? b : a;
    a = low, b = static_cast<Byte>(high - low);
  }
  return a | b;
}

NARROWFLOAT_INLINE int lcm(Value x, Value y) {
  const Value factor = divide<false>(x, static_cast<Value>(gcd(x, y))).quotient;
  return magnitude(factor) * magnitude(y);
}

// For `k` up to 4. The lines 1, 2k, 4k - 4 and 8k - 16 pass through those powers, and below the
// rest.
NARROWFLOAT_INLINE Value two_to_the(Byte k) {
  const auto line = [k](int slope, int start) { return static_cast<Value>(slope * k + start); };
  return larger(larger(1, line(2, 0)), larger(line(4, -4), line(8, -16)));
}

// Most vectors cannot shift each byte by its own count, so this shifts by each bit of the count in
// turn. In NumPy a negative count shifts every bit out. Here its low bits read as 8 or more, which
// does the same.
NARROWFLOAT_INLINE Byte shift_left(Value x, Value count) {
  const auto twice = [](Byte bits) { return static_cast<Byte>(bits + bits); };
  const auto if_set = [count](Byte bit) { return static_cast<Byte>(-((count & bit) == bit)); };
  auto low = static_cast<Byte>(x);
  low = static_cast<Byte>(low + (low & if_set(1)));
  low = static_cast<Byte>(low ^ ((low ^ twice(twice(low))) & if_set(2)));
  const Byte by_fours = count & 12;
  return static_cast<Byte>((low & -(by_fours == 0)) | (low << 4 & -(by_fours == 4)));
}

// A value has four bits, so no longer shift changes the result.
NARROWFLOAT_INLINE int shift_right(Value x, Value count) {
  const Byte places = static_cast<Byte>(count) < 4 ? static_cast<Byte>(count) : Byte{4};
  return static_cast<std::int16_t>(x * two_to_the(static_cast<Byte>(4 - places))) >> 4;
}

// Vectors cannot multiply bytes, so this takes them in pairs. A wrapped product needs no decoding.
Flags multiply(Element element, char* const* operands, std::size_t n) {
  using Two = Unaligned<std::uint16_t>;
  Two *const a = as<Two*>(operands[0]), *const b = as<Two*>(operands[1]),
             *const out = as<Two*>(operands[2]);
  const Byte mask = NarrowIntegers(element).encode(-1);
  INDEPENDENT_STEPS
  for (std::size_t i = 0; i < n / 2; ++i) {
    const unsigned x = a[i].value, y = b[i].value;
    out[i].value =
        static_cast<std::uint16_t>((x * y & mask) | ((x >> 8) * (y & 0xff00) & mask << 8));
  }
  if (n % 2) operands[2][n - 1] = static_cast<char>(operands[0][n - 1] * operands[1][n - 1] & mask);
  return 0;
}

// clang-format off
constexpr IntegerOperation operations[] = {
    binary<wrapped>("add", std::plus{}),
    binary<wrapped>("subtract", std::minus{}),
    {"multiply", 2, wrapped, multiply, 0},
    binary<wrapped, AtZero<>>("floor_divide", [](Value x, Value y) { return divide<true>(x, y).quotient; }),
    binary<wrapped, AtZero<>>("remainder", [](Value x, Value y) { return divide<true>(x, y).remainder; }),

    binary<comparison>("equal", std::equal_to{}),
    binary<comparison>("not_equal", std::not_equal_to{}),
    binary<comparison>("less", std::less{}),
    binary<comparison>("less_equal", std::less_equal{}),
    binary<comparison>("greater", std::greater{}),
    binary<comparison>("greater_equal", std::greater_equal{}),

    // The rest give what NumPy's loops for int8 give.
    binary<truth>("logical_and", [](Value x, Value y) { return (x != 0) & (y != 0); }),
    binary<truth>("logical_or", [](Value x, Value y) { return (x | y) != 0; }),
    binary<truth>("logical_xor", [](Value x, Value y) { return (x != 0) != (y != 0); }),
    unary<truth>("logical_not", std::logical_not{}),
    unary<truth>("isnan", never),
    unary<truth>("isinf", never),
    unary<truth>("isfinite", [](Value) { return true; }),

    binary<int8>("bitwise_and", std::bit_and{}),
    binary<int8>("bitwise_or", std::bit_or{}),
    binary<int8>("bitwise_xor", std::bit_xor{}),
    unary<int8>("invert", std::bit_not{}),
    binary<int8>("left_shift", [](Value x, Value y) { return shift_left(x, y); }),
    binary<int8>("right_shift", [](Value x, Value y) { return shift_right(x, y); }),
    unary<uint8>("bitwise_count", [](Value x) {
      const Byte bits = magnitude(x);
      return bits - (bits >> 1) - (bits >> 2) - (bits >> 3);
    }),

    binary<int8>("maximum", larger),
    binary<int8>("fmax", larger),
    binary<int8>("minimum", smaller),
    binary<int8>("fmin", smaller),

    unary<int8>("positive", same),
    unary<int8>("conjugate", same),
    unary<int8>("floor", same),
    unary<int8>("ceil", same),
    unary<int8>("trunc", same),
    unary<int8>("negative", std::negate{}),
    unary<int8>("absolute", [](Value x) { return magnitude(x); }),
    unary<int8>("sign", [](Value x) { return larger(smaller(x, 1), -1); }),
    unary<int8>("square", [](Value x) { return x * x; }),
    unary<int8, AtZero<flag::divide_by_zero | flag::invalid>>("reciprocal", [](Value x) {
      return magnitude(x) == 1 ? x : Value{0};
    }),

    binary<int8, BelowZero>("power", [](Value x, Value y) { return power(x, y); }),
    binary<int8, AtZero<>>("fmod", [](Value x, Value y) { return divide<false>(x, y).remainder; }),
    binary<two_int8, AtZero<>>("divmod", [](Value x, Value y) { return divide<true>(x, y); }),
    binary<int8>("gcd", [](Value x, Value y) { return gcd(x, y); }),
    binary<int8>("lcm", [](Value x, Value y) { return lcm(x, y); }),
};
// clang-format on

IntegerExtremes extremes(Element element, const Byte* codes, std::size_t n) {
  const NarrowIntegers format(element);
  Value least = INT8_MAX, most = INT8_MIN;
  for (std::size_t i = 0; i < n; ++i) {
    least = smaller(least, format(codes[i]));
    most = larger(most, format(codes[i]));
  }
  return {least, most};
}

std::int64_t sum(Element element, const Byte* codes, std::size_t n) {
  const NarrowIntegers format(element);
  constexpr std::size_t block = INT16_MAX / 16 + 1;  // so that its total fits 16 bits
  std::int64_t total = 0;
  for (std::size_t first = 0; first < n; first += block) {
    std::int16_t part = 0;
    for (std::size_t i = first, end = std::min(n, first + block); i < end; ++i)
      part = static_cast<std::int16_t>(part + format(codes[i]));
    total += part;
  }
  return total;
}

std::uint32_t dot(Element element, const Byte* a, const Byte* b, std::size_t n) {
  const NarrowIntegers format(element);
  std::uint32_t total = 0;
  for (std::size_t i = 0; i < n; ++i)
    total += static_cast<std::uint32_t>(format(a[i]) * format(b[i]));
  return total;
}

constexpr IntegerKernels integer_kernels{operations, extremes, sum, dot};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(IntegerKernels, NARROWFLOAT_TARGET::integer_kernels);
}
