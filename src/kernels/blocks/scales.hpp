// The choice of each block's scale: a power of two, a fraction of the tensor's scale, or a float.
#pragma once

#include "kernels/blocks/runs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// What a block's largest magnitude, or its range if it has a zero point, is scaled to.
inline double reach_of(const BlockScheme& scheme) {
  if (scheme.element.codec) return scheme.element.codec->largest();
  const double steps = scheme.element.integer_format().mask();
  return scheme.element.is_signed && !scheme.has_zero_points ? steps / 2 : steps;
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
  const auto largest = static_cast<Real>(reach_of(scheme));
  const auto least = static_cast<Real>(scheme.scale.codec->smallest_normal());
  const Real tensor_scale = scheme.tensor_scale;
  for (std::size_t b = 0; b < blocks; ++b) {
    factors[b] = std::max(std::bit_cast<Real>(maxima[b]) / largest / tensor_scale, least);
  }
  convert({element_for<Real>, scheme.scale, {.saturate = true}}, factors, scales, blocks);
  convert({scheme.scale, element_for<Real>}, scales, factors, blocks);
  // A scale that was rounded up may take the largest element past float32; a lower code does not.
  if (scheme.tensor_scale * static_cast<float>(scheme.scale.codec->largest()) >
      scheme.large_scale()) {
    for (std::size_t b = 0; b < blocks; ++b) {
      while (static_cast<float>(factors[b]) * scheme.tensor_scale *
                 static_cast<float>(scheme.element.codec ? largest : std::ceil(largest)) >
             float32_max) {
        --scales[b];
        convert({scheme.scale, element_for<Real>}, scales + b, factors + b, 1);
      }
    }
  }
  for (std::size_t b = 0; b < blocks; ++b) factors[b] = 1 / tensor_scale / factors[b];
}

template <class Real>
void choose_byte_scales(const Quantization& how, const WordOf<Real>* maxima, std::uint8_t* scales,
                        Real* factors, std::size_t blocks) {
  (how.scheme.scales_by_powers() ? choose_powers<Real>
                                 : choose_fractions<Real>)(how, maxima, scales, factors, blocks);
}

inline void choose_zero_points(const BlockScheme& scheme, BlockState* blocks, std::size_t count,
                               std::uint8_t* zero_points) {
  const IntegerFormat integers = scheme.element.integer_format();
  for (std::size_t b = 0; b < count; ++b) {
    const double zero = std::rint(integers.min() - blocks[b].low / blocks[b].factor);
    blocks[b].zero_point = std::isnan(zero) ? 0 : std::min<double>(zero, integers.max());
    zero_points[b] = static_cast<std::uint8_t>(static_cast<int>(blocks[b].zero_point));
  }
}

// For at most `run` blocks.
inline Flags choose_wide_scales(const BlockScheme& scheme, BlockState* blocks, std::size_t count,
                                std::uint8_t* scales, std::uint8_t* zero_points) {
  const Codec* const format = scheme.scale.codec;
  const double least_normal = format ? format->smallest_normal() : 0x1p-126;
  const bool has_subnormals = !format || format->format.subnormals == Subnormals::gradual;
  const double least = std::ldexp(least_normal, !has_subnormals ? 0
                                                : format        ? -format->format.mantissa_bits
                                                                : -23);
  const double greatest = format ? format->largest() : float32_max, reach = reach_of(scheme);
  Flags flags = 0;
  double wanted[run];
  for (std::size_t b = 0; b < count; ++b) {
    const BlockState& block = blocks[b];
    double scale = (scheme.has_zero_points ? block.high - block.low : block.largest()) / reach;
    // A subnormal scale that was rounded down could clip much of its block.
    if (scale < least_normal) scale = scale == 0 ? 1 : std::ceil(scale / least) * least;
    if (scale > greatest) scale = greatest, flags |= flag::overflow;
    wanted[b] = scale;
  }
  convert({Element::float64, scheme.scale}, wanted, scales, count);
  convert({scheme.scale, Element::float64}, scales, wanted, count);
  for (std::size_t b = 0; b < count; ++b) blocks[b].factor = wanted[b];
  if (scheme.has_zero_points) choose_zero_points(scheme, blocks, count, zero_points);
  return flags;
}

// For at most `run` blocks whose scales are already in place. Only a NaN changes one.
inline Flags adopt_scales(const Quantization& how, bool in_float64, BlockState* blocks,
                          std::size_t count, std::uint8_t* scales, std::uint8_t* zero_points) {
  const BlockScheme& scheme = how.scheme;
  const bool is_wide = scheme.has_wide_scales(), powers = scheme.scales_by_powers();
  double given[run];
  convert({scheme.scale, Element::float64}, scales, given, count);
  Flags flags = 0;
  for (std::size_t b = 0; b < count; ++b) {
    BlockState& block = blocks[b];
    if (std::isnan(block.high)) {
      given[b] = block.high;
      convert({Element::float64, scheme.scale}, given + b, scales + b * scheme.scale.size(), 1);
    }
    if (std::isinf(block.high) && powers && scales[b] != greatest_power) flags |= flag::overflow;
    block.factor = is_wide      ? given[b]
                   : in_float64 ? 1 / double{scheme.tensor_scale} / given[b]
                                : 1 / scheme.tensor_scale / static_cast<float>(given[b]);
    if (zero_points && how.scales == Scales::kept)
      block.zero_point =
          scheme.element.is_signed ? static_cast<std::int8_t>(zero_points[b]) : zero_points[b];
  }
  if (zero_points && how.scales != Scales::kept)
    choose_zero_points(scheme, blocks, count, zero_points);
  return flags;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
