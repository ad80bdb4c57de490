// Plain loops over bytes, which the compiler vectorises.
#include <functional>

#include "kernels/cast/narrow_integers.hpp"
#include "kernels/integer/interface.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

using Byte = std::uint8_t;

// An output is an input, or trails it, or lies apart: never ahead of it. So no step of a loop needs
// the result of an earlier one.
#ifdef __clang__
#define INDEPENDENT_STEPS _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT_STEPS _Pragma("GCC ivdep")
#endif

// The low bits of these results depend only on the low bits of the inputs.
template <class Function>
Flags wrapping(Element element, const Byte* a, const Byte* b, Byte* out, std::size_t n) {
  const NarrowIntegers format(element);
  INDEPENDENT_STEPS
  for (std::size_t i = 0; i < n; ++i) out[i] = format.encode(Function{}(a[i], b[i]));
  return 0;
}

template <class Compare>
Flags comparing(Element element, const Byte* a, const Byte* b, Byte* out, std::size_t n) {
  const NarrowIntegers value_of(element);
  INDEPENDENT_STEPS
  for (std::size_t i = 0; i < n; ++i) out[i] = Compare{}(value_of(a[i]), value_of(b[i]));
  return 0;
}

// As Python's // and %. Dividing by zero gives zero and the flag, as it does for NumPy's integers.
template <bool gives_remainder>
Flags dividing(Element element, const Byte* a, const Byte* b, Byte* out, std::size_t n) {
  const NarrowIntegers format(element);
  Byte saw_zero = 0;
  INDEPENDENT_STEPS
  for (std::size_t i = 0; i < n; ++i) {
    const std::int8_t x = format(a[i]), y = format(b[i]);
    // Vectors divide only floats. The offset makes the quotient positive, so truncating floors it.
    const float shifted = static_cast<float>(x) / static_cast<float>(y == 0 ? 1 : y) + 16;
    const auto quotient = static_cast<std::int8_t>(static_cast<int>(shifted) - 16);
    const Byte result = format.encode(gives_remainder ? x - quotient * y : quotient);
    out[i] = y == 0 ? 0 : result;
    saw_zero |= y == 0;
  }
  return saw_zero ? flag::divide_by_zero : 0;
}

constexpr IntegerOperation operations[] = {
    {"add", false, wrapping<std::plus<>>},
    {"subtract", false, wrapping<std::minus<>>},
    {"multiply", false, wrapping<std::multiplies<>>},
    {"floor_divide", false, dividing<false>},
    {"remainder", false, dividing<true>},
    {"equal", true, comparing<std::equal_to<>>},
    {"not_equal", true, comparing<std::not_equal_to<>>},
    {"less", true, comparing<std::less<>>},
    {"less_equal", true, comparing<std::less_equal<>>},
    {"greater", true, comparing<std::greater<>>},
    {"greater_equal", true, comparing<std::greater_equal<>>},
};

constexpr IntegerKernels integer_kernels{operations};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(IntegerKernels, NARROWFLOAT_TARGET::integer_kernels);
}
