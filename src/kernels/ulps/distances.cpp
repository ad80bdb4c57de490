// Plain loops, which the compiler vectorises.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/cast/convert_and_copy.hpp"
#include "kernels/codec/fast_codec.hpp"
#include "kernels/ulps/interface.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

constexpr std::size_t block = 1024;
constexpr double infinity = std::numeric_limits<double>::infinity();

// A position counts values upward from zero, which both zeros share. It is NaN for a NaN, and
// infinite for what lies past the format's range.
void find_float32_positions(UlpOperand x, double* positions, std::size_t n) {
  constexpr float largest = std::numeric_limits<float>::max();
  float rounded[block];
  convert({x.element, Element::float32}, x.values, rounded, n);
  for (std::size_t i = 0; x.saturate && i < n; ++i)
    rounded[i] = std::clamp(rounded[i], -largest, largest);
  for (std::size_t i = 0; i < n; ++i) {
    const double steps = std::bit_cast<std::int32_t>(std::abs(rounded[i]));
    const double value = rounded[i];
    positions[i] = std::abs(value) < infinity ? std::copysign(steps, value) : value;
  }
}

// Where casts turn what the format cannot hold into numbers, the given values tell.
void mark_hidden_losses(const Codec& codec, UlpOperand x, double* positions, std::size_t n) {
  const double largest = codec.largest();
  const bool hides_overflow = [&] {
    std::uint16_t code;
    double back;
    convert({Element::float64, codec}, &infinity, &code, 1);
    convert({codec, Element::float64}, &code, &back, 1);
    return std::isfinite(back);
  }();
  if (!hides_overflow && codec.format.is_signed() && codec.format.has_nan()) return;
  const double half_a_step = std::ldexp(1, std::ilogb(largest) - codec.format.mantissa_bits - 1);
  const double limit = hides_overflow ? largest + half_a_step : infinity;
  const double least = codec.format.is_signed() ? -infinity : 0;
  double given[block];
  convert({x.element, Element::float64}, x.values, given, n);
  for (std::size_t i = 0; i < n; ++i) {
    const bool is_outside = (std::abs(given[i]) >= limit) | (given[i] < least);
    const bool is_lost =
        (given[i] != given[i]) | (!x.saturate & is_outside & (std::abs(positions[i]) < infinity));
    positions[i] = is_lost ? given[i] * infinity : positions[i];
  }
}

void find_positions(Element format, UlpOperand x, double* positions, std::size_t n) {
  if (format.codec == nullptr) return find_float32_positions(x, positions, n);
  const Codec& codec = *format.codec;
  const bool is_ready = x.element.codec == &codec && !x.saturate;
  std::uint16_t rounded[block];
  if (!is_ready) convert({x.element, format, {.saturate = x.saturate}}, x.values, rounded, n);
  const void* const codes = is_ready ? static_cast<const void*>(x.values) : rounded;
  float values[block];
  convert({format, Element::float32}, codes, values, n);
  const auto mask = static_cast<std::int32_t>(codec.magnitude_mask);
  const float below_zero = !codec.format.has_zero();
  with_code_type(codec, [&]<class Code>(Code) {
    for (std::size_t i = 0; i < n; ++i) {
      const auto steps =
          static_cast<float>(static_cast<const Unaligned<Code>*>(codes)[i].value & mask);
      const float position = values[i] < 0 ? -steps - below_zero : steps;
      positions[i] = std::abs(values[i]) < infinity ? position : values[i];
    }
  });
  if (x.element.codec != &codec) mark_hidden_losses(codec, x, positions, n);
}

void distances(Element format, UlpOperand a, UlpOperand b, double* out, std::size_t n) {
  for (std::size_t done = 0; done < n; done += block) {
    const std::size_t count = std::min(block, n - done);
    double x[block], y[block];
    find_positions(format, a, x, count);
    find_positions(format, b, y, count);
    for (std::size_t i = 0; i < count; ++i) {
      const bool are_same = (x[i] == y[i]) | ((x[i] != x[i]) & (y[i] != y[i]));
      const double steps = std::abs(x[i] - y[i]);
      out[done + i] = are_same ? 0 : steps < infinity ? steps : infinity;
    }
    a.values += count * a.element.size(), b.values += count * b.element.size();
  }
}

constexpr UlpKernels ulp_kernels{distances};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(UlpKernels, NARROWFLOAT_TARGET::ulp_kernels);
}
