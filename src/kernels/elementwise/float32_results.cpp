#include "kernels/elementwise/float32_results.hpp"

#include <cmath>
#include <limits>

#include "kernels/cast/random.hpp"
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

// Stochastic rounding adds random bits below the last place, and truncates. The float32 result is
// within half a unit of the exact one, and the random bits beyond the first 16 add less than a
// unit. So those two matter only if the total's lower half is 0 or 0xffff: once in 32,768 results.
template <auto function>
std::size_t stochastic(const void* a, const void* b, void* to, std::size_t n, std::uint64_t seed,
                       std::uint64_t place) {
  using Words = WordCodec<Bfloat16FastCodec>;
  using Code = std::uint16_t;
  const auto body = [random = RandomBits(seed, place)](NeedsFallback& fallback, std::size_t index,
                                                       Code* out, auto*... in) NARROWFLOAT_BODY {
    const Floats results = on_both(function, Words::decode(in)...);
    const Pair<U32> noise = random.upper_halves_at(index);
    const auto [dropped, codes] =
        transpose_halves(as<U32>(results.low) + noise.low, as<U32>(results.high) + noise.high);
    fallback.if_greater(dropped - 1, splat<U16>(0xfffd));
    fallback.if_greater(codes + codes, splat<U16>(Words::codec.max_code << 1));
    return storing_codes(out, codes);
  };
  const std::uint64_t until_reseed = 1 + std::uint64_t{~static_cast<std::uint32_t>(place)};
  return run_until_fallback<step, 2, decltype(body)>(
      &body, 0, lane_min<std::uint64_t>(n, until_reseed), static_cast<Code*>(to),
      static_cast<const Code*>(a), static_cast<const Code*>(b));
}

// Each serves both a float and a vector.
constexpr auto product = [](auto a, auto b) NARROWFLOAT_BODY { return a * b; };
constexpr auto quotient = [](auto a, auto b) NARROWFLOAT_BODY { return a / b; };
struct Root {
  float operator()(float a, float) const { return std::sqrt(a); }
  NARROWFLOAT_INLINE F32 operator()(F32 a, F32) const { return square_root(a); }
};

constexpr Float32ResultKernels float32_result_kernels{
    .serves = float32_rounds_once,
    .add = {sums<false>, stochastic<Add{}>},
    .subtract = {sums<true>, stochastic<Subtract{}>},
    .multiply = {nearest<product>, stochastic<product>},
    .divide = {nearest<quotient>, stochastic<quotient>},
    .sqrt = {nearest<Root{}>, stochastic<Root{}>}};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(Float32ResultKernels, NARROWFLOAT_TARGET::float32_result_kernels);
}
