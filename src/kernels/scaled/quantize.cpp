// Quantising to blocks and back, a cache-sized run of blocks at a time.
#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/cast/convert_and_copy.hpp"
#include "kernels/codec/fast_codec.hpp"
#include "kernels/scaled/packing.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

constexpr std::size_t run = 1024, most_blocks = run / 16;

constexpr float float32_max = std::numeric_limits<float>::max();
constexpr std::uint8_t greatest_power = 254;  // the code of 2^127
// No element reaches 2^16, so a smaller scale takes none past float32.
constexpr float large_scale = 0x1p111f;

template <class Real>
constexpr Element element_for = sizeof(Real) == 4 ? Element::float32 : Element::float64;

template <class Real>
using WordOf = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;

// The bits of each block's largest magnitude; as integers they order NaN above infinity.
template <class Real, std::size_t length>
void find_maxima(const Real* values, WordOf<Real>* maxima, std::size_t blocks) {
  using Bits = Vector<WordOf<Real>>;
  constexpr std::size_t width = lanes<Real>;
  for (std::size_t first = 0; first < blocks; first += width) {
    Bits sizes[width];
    for (std::size_t b = 0; b < width; ++b) {
      sizes[b] = Bits{};
      for (std::size_t i = 0; i < length; i += width) {
        sizes[b] = lane_max(
            sizes[b], load<Bits>(values + (first + b) * length + i) & Carrier<Bits>::magnitude);
      }
    }
    // Each round halves the vectors, and the lanes that belong to one block.
#pragma GCC unroll 4
    for (std::size_t count = width / 2; count > 0; count /= 2) {
#pragma GCC unroll 8
      for (std::size_t b = 0; b < count; ++b) {
        const Pair<Bits> halves = deinterleave(Pair<Bits>{sizes[2 * b], sizes[2 * b + 1]});
        sizes[b] = lane_max(halves.low, halves.high);
      }
    }
    store(maxima + first, sizes[0]);
  }
}

// These write each block's scale, and the factor that brings its values to the elements' range.
template <class Real>
void choose_powers(const Quantization& how, const WordOf<Real>* maxima, std::uint8_t* scales,
                   Real* factors, std::size_t blocks) {
  using Word = WordOf<Real>;
  using C = Carrier<Word>;
  const Codec* element = how.scheme.element.codec;
  const int top = element ? element->format.max_exponent() : 0;
  const Word fraction = C::power_of_two(1 - C::bias) - 1;
  const auto threshold =
      static_cast<Word>((how.double_scale_above - 1) * (static_cast<double>(fraction) + 1));
  for (std::size_t b = 0; b < blocks; ++b) {
    const Word size = maxima[b];
    const int exponent =
        static_cast<int>(size >> C::mantissa_bits) - C::bias + ((size & fraction) > threshold);
    const int power = size >= C::infinity ? 127 : std::clamp(exponent - top, -127, 127);
    scales[b] = static_cast<std::uint8_t>(size > C::infinity ? 0xff : power + 127);
    // In two halves, since 2^-127 is no normal float32.
    factors[b] = std::bit_cast<Real>(C::power_of_two(-power / 2)) *
                 std::bit_cast<Real>(C::power_of_two(-power - -power / 2));
  }
}

// The order of the operations is torchao's, and decides the last bit.
template <class Real>
void choose_fractions(const Quantization& how, const WordOf<Real>* maxima, std::uint8_t* scales,
                      Real* factors, std::size_t blocks) {
  const BlockScheme& scheme = how.scheme;
  const auto largest = static_cast<Real>(scheme.element.codec->largest());
  const auto least = static_cast<Real>(scheme.scale->smallest_normal());
  const Real tensor_scale = scheme.tensor_scale;
  for (std::size_t b = 0; b < blocks; ++b) {
    factors[b] = std::max(std::bit_cast<Real>(maxima[b]) / largest / tensor_scale, least);
  }
  convert({element_for<Real>, *scheme.scale, {.saturate = true}}, factors, scales, blocks);
  convert({*scheme.scale, element_for<Real>}, scales, factors, blocks);
  // A scale that was rounded up may take the largest element past float32; a lower code does not.
  if (scheme.tensor_scale * static_cast<float>(scheme.scale->largest()) > large_scale) {
    for (std::size_t b = 0; b < blocks; ++b) {
      while (static_cast<float>(factors[b]) * scheme.tensor_scale * static_cast<float>(largest) >
             float32_max) {
        --scales[b];
        convert({*scheme.scale, element_for<Real>}, scales + b, factors + b, 1);
      }
    }
  }
  for (std::size_t b = 0; b < blocks; ++b) factors[b] = 1 / tensor_scale / factors[b];
}

// A value in float32's top binade may round up to 2^128. This holds the scaled values of its block
// to the element below that.
template <class Real, std::size_t length>
void keep_within_float32(const BlockScheme& scheme, Real* scaled, Real factor) {
  const Codec* element = scheme.element.codec;
  const Real step =
      element ? Real{1} / static_cast<Real>(1 << element->format.mantissa_bits) : int8_unit;
  const Real limit = (2 - step) * (Real{0x1p127} * factor) / (element ? 1 : int8_unit);
  for (std::size_t i = 0; i < length; ++i) scaled[i] = std::clamp(scaled[i], -limit, limit);
}

template <class Real, std::size_t length>
NARROWFLOAT_INLINE void scale_block(const Real* from, Real* to, Real factor) {
  for (std::size_t i = 0; i < length; i += lanes<Real>)
    store(to + i, load<Vector<Real>>(from + i) * factor);
}

template <class Real, std::size_t length>
Flags quantize_run(const Quantization& how, Element from, const void* source, std::uint8_t* packed,
                   std::uint8_t* scales, std::size_t n, std::uint64_t index) {
  using C = Carrier<WordOf<Real>>;
  const BlockScheme& scheme = how.scheme;
  const std::size_t blocks = (n + length - 1) / length;
  alignas(64) Real buffer[run], factors[most_blocks];
  const auto* values = static_cast<const Real*>(source);
  if (from.kind != element_for<Real>.kind || n < run) {
    convert({from, element_for<Real>}, source, buffer, n);
    constexpr std::size_t together = length * lanes<Real>;
    std::fill(buffer + n, buffer + (n + together - 1) / together * together, Real{0});
    values = buffer;
  }

  alignas(64) WordOf<Real> maxima[most_blocks];
  find_maxima<Real, length>(values, maxima, blocks);
  (scheme.scales_by_powers() ? choose_powers<Real> : choose_fractions<Real>)(how, maxima, scales,
                                                                             factors, blocks);

  // With a power-of-two scale, the largest float element dequantises to infinity again.
  const bool loses_infinity = !scheme.scales_by_powers() || scheme.element.codec == nullptr;
  Flags flags = 0;
  for (std::size_t b = 0; b < blocks; ++b) {
    if (from.kind == element_for<Real>.kind) prefetch(values + (b + blocks) * length);
    scale_block<Real, length>(values + b * length, buffer + b * length, factors[b]);
    if (scheme.element.codec == nullptr)
      scale_block<Real, length>(buffer + b * length, buffer + b * length, 1 / int8_unit);
    if (maxima[b] < C::power_of_two(127)) [[likely]]
      continue;
    if (maxima[b] > C::infinity) {
      // The scale of such a block is NaN, which makes every element NaN.
      std::fill_n(buffer + b * length, length, Real{0});
    } else if (maxima[b] == C::infinity) {
      if (loses_infinity) flags |= flag::overflow;
      if (scheme.element.codec == nullptr)
        keep_within_float32<Real, length>(scheme, buffer + b * length, factors[b]);
    } else if (std::bit_cast<Real>(maxima[b]) > float32_max) {
      // No greater scale is left for such a float64.
      if (!scheme.scales_by_powers() || scales[b] == greatest_power) flags |= flag::overflow;
    } else if (scheme.scales_by_powers()) {
      keep_within_float32<Real, length>(scheme, buffer + b * length, factors[b]);
    }
  }

  alignas(64) std::uint8_t codes[run];
  const Conversion rounding{element_for<Real>, scheme.element, {how.rounding, true}, how.seed};
  convert(rounding, buffer, scheme.bits() == 8 ? packed : codes, n, index);
  if (scheme.bits() != 8) pack(codes, packed, n, scheme.bits());
  return flags;
}

Flags quantize(const Quantization& how, Element from, const void* values, std::uint8_t* packed,
               std::uint8_t* scales, std::size_t n, std::uint64_t index) {
  // Scaling a tiny element may take it to zero in float32, and these modes can tell.
  const bool minds_tiny = how.rounding == Rounding::up || how.rounding == Rounding::down ||
                          how.rounding == Rounding::odd;
  const bool wide = minds_tiny || (from.size() > 2 && from.kind != Element::float32);
  const auto one_run = how.scheme.length == 16
                           ? (wide ? quantize_run<double, 16> : quantize_run<float, 16>)
                           : (wide ? quantize_run<double, 32> : quantize_run<float, 32>);
  Flags flags = 0;
  for (std::size_t i = 0; i < n; i += run) {
    flags |= one_run(how, from, static_cast<const char*>(values) + i * from.size(),
                     packed + packed_bytes(i, how.scheme.bits()), scales + i / how.scheme.length,
                     std::min(run, n - i), index + i);
  }
  return flags;
}

// Whether scaling takes a finite element out of Real's range.
template <class Real, std::size_t length>
bool overflows(const BlockDecoder& decoder, const Real* elements, std::uint8_t scale) {
  const BlockScheme& scheme = decoder.scheme;
  // The largest float element at the greatest scale is how `quantize` writes infinity.
  const double infinite =
      scheme.scales_by_powers() && scheme.element.codec && scale == greatest_power
          ? scheme.element.codec->largest()
          : std::numeric_limits<double>::infinity();
  return std::any_of(elements, elements + length, [&](Real element) {
    return std::abs(element) < infinite && !std::isfinite(element * decoder.scales[scale]);
  });
}

template <class Real, std::size_t length>
Flags dequantize_run(const BlockDecoder& decoder, const std::uint8_t* packed,
                     const std::uint8_t* scales, Element to, void* out, std::size_t n) {
  const BlockScheme& scheme = decoder.scheme;
  alignas(64) std::uint8_t codes[run];
  if (scheme.bits() != 8) unpack(std::exchange(packed, codes), codes, n, scheme.bits());
  alignas(64) Real buffer[run];
  convert({scheme.element, element_for<Real>}, packed, buffer, n);

  const std::size_t blocks = (n + length - 1) / length;
  std::fill(buffer + n, buffer + blocks * length, Real{0});
  const bool direct = to.kind == element_for<Real>.kind && n % length == 0;
  Real* const values = direct ? static_cast<Real*>(out) : buffer;
  Flags flags = 0;
  for (std::size_t b = 0; b < blocks; ++b) {
    const float scale = decoder.scales[scales[b]];
    if (std::abs(scale) > large_scale) [[unlikely]] {
      if (overflows<Real, length>(decoder, buffer + b * length, scales[b])) flags |= flag::overflow;
    }
    scale_block<Real, length>(buffer + b * length, values + b * length, scale);
  }
  return direct ? flags : flags | convert({element_for<Real>, to}, values, out, n);
}

template <class Real>
double largest_finite_as(Element from, const void* source, std::size_t n) {
  using Word = WordOf<Real>;
  alignas(64) Word buffer[run];
  Word largest = 0;
  for (std::size_t first = 0; first < n; first += run) {
    const std::size_t count = std::min(run, n - first);
    const void* at = static_cast<const char*>(source) + first * from.size();
    if (from.kind != element_for<Real>.kind)
      convert({from, element_for<Real>}, at, buffer, count), at = buffer;
    for (std::size_t i = 0; i < count; ++i) {
      const Word size = static_cast<const Unaligned<Word>*>(at)[i].value & Carrier<Word>::magnitude;
      largest = lane_max(largest, size & (Word{0} - (size < Carrier<Word>::infinity)));
    }
  }
  return std::bit_cast<Real>(largest);
}

double largest_finite(Element from, const void* values, std::size_t n) {
  const bool wide = from.size() > 2 && from.kind != Element::float32;
  return (wide ? largest_finite_as<double> : largest_finite_as<float>)(from, values, n);
}

}  // namespace

Flags dequantize(const BlockDecoder& decoder, const std::uint8_t* packed,
                 const std::uint8_t* scales, Element to, void* values, std::size_t n) {
  const BlockScheme& scheme = decoder.scheme;
  const bool wide = to.size() > 4;
  const auto one_run = scheme.length == 16
                           ? (wide ? dequantize_run<double, 16> : dequantize_run<float, 16>)
                           : (wide ? dequantize_run<double, 32> : dequantize_run<float, 32>);
  Flags flags = 0;
  for (std::size_t i = 0; i < n; i += run) {
    flags |= one_run(decoder, packed + packed_bytes(i, scheme.bits()), scales + i / scheme.length,
                     to, static_cast<char*>(values) + i * to.size(), std::min(run, n - i));
  }
  return flags;
}

constexpr BlockKernels block_kernels{pack, unpack, quantize, dequantize, largest_finite};

}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(BlockKernels, NARROWFLOAT_TARGET::block_kernels);
}
