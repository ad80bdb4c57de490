#include "kernels/elementwise/float32_results.hpp"

#include <cmath>
#include <limits>

#include "kernels/elementwise/arithmetic_kernels.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

constexpr float largest = std::numeric_limits<float>::max();

NARROWFLOAT_INLINE std::uint32_t bits_of(float x) { return std::bit_cast<std::uint32_t>(x); }

// Terms may lie any distance apart, so an inexact sum is rounded to odd. Knuth's TwoSum gives the
// error of the nearest one.
template <bool subtracts>
bool sums(const float* first, const float* second, float* __restrict to, std::size_t n,
          Rounding rounding) {
  // Terms that cancel give -0 when rounding down, and +0 otherwise.
  const std::uint32_t sign_of_zero = rounding == Rounding::down ? 1u << 31 : 0;
  std::uint32_t failed = 0;
  for (std::size_t i = 0; i < n; ++i) {
    const float a = first[i], b = subtracts ? -second[i] : second[i];
    const float sum = a + b, share_of_b = sum - a;
    const float error = (a - (sum - share_of_b)) + (b - share_of_b);
    const std::uint32_t overshot = (bits_of(sum) ^ bits_of(error)) >> 31;
    std::uint32_t bits = error != 0 ? (bits_of(sum) - overshot) | 1 : bits_of(sum);
    bits |= sum == 0 ? (bits_of(a) | bits_of(b)) & sign_of_zero : 0;
    to[i] = std::bit_cast<float>(bits);
    failed |= !(std::abs(error) <= largest);
  }
  return failed == 0;
}

// An inexact product, quotient or root lies too far from every value and tie of the format for
// float32's own rounding to reach one.
template <auto function>
bool nearest(const float* a, const float* b, float* __restrict to, std::size_t n, Rounding) {
  std::uint32_t failed = 0;
  for (std::size_t i = 0; i < n; ++i) {
    const float size = std::abs(to[i] = function(a[i], b[i]));
    failed |= !(size <= largest);
    failed |= (size <= 0x1p-126f) & (a[i] != 0) & (b[i] != 0);
  }
  return failed == 0;
}

constexpr float product(float a, float b) { return a * b; }
constexpr float quotient(float a, float b) { return a / b; }
float root(float a, float) { return std::sqrt(a); }

constexpr Float32ResultKernels float32_result_kernels{float32_rounds_once, sums<false>,
                                                      sums<true>,          nearest<product>,
                                                      nearest<quotient>,   nearest<root>};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(Float32ResultKernels, NARROWFLOAT_TARGET::float32_result_kernels);
}
