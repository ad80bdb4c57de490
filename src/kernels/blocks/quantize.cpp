// From values to elements and their scales: three steps for any blocks, and one pass for short
// ones.
#include <span>

#include "kernels/blocks/scales.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

bool exceeds_float32(Element from) { return from.size() > 2 && from.kind != Element::float32; }

bool needs_float64(const Quantization& how, Element from) {
  // Scaling a tiny element may take it to zero in float32, and these modes can tell.
  return how.rounding == Rounding::up || how.rounding == Rounding::down ||
         how.rounding == Rounding::odd || exceeds_float32(from);
}

// A run as Real, whose blocks may be read by whole vectors.
template <class Real>
class PaddedRun {
  alignas(64) Real buffer_[run + lanes<Real>];

 public:
  const Real* values = buffer_;

  PaddedRun(const RowPart& part, std::size_t block_length) {
    const bool fills_vectors = (part.first | part.count | block_length) % lanes<Real> == 0;
    if (fills_vectors && part.element.kind == element_for<Real>.kind) {
      values = reinterpret_cast<const Real*>(part.values);
    } else {
      convert({part.element, element_for<Real>}, part.values, buffer_, part.count);
      store(buffer_ + part.count, Vector<Real>{});
    }
  }
};

// A wide scale may serve a whole tensor, so it follows the finite values where it can.
template <class Real>
[[gnu::noinline]] Flags measure_with_nonfinite(const BlockScheme& scheme, const Real* values,
                                               std::size_t n, BlockState& block) {
  const bool keeps_nan = scheme.element.codec && scheme.element.codec->format.has_nan();
  Flags flags = 0;
  for (const Real x : std::span(values, n)) {
    if (std::isinf(x)) {
      flags |= flag::overflow;
    } else if (!std::isnan(x) || !keeps_nan) {
      block.include(x, x);
    }
  }
  return flags;
}

template <class Real>
Flags measure_as(const BlockScheme& scheme, const RowPart& whole, BlockState* blocks) {
  using Word = WordOf<Real>;
  using Bits = Vector<Word>;
  using C = Carrier<Word>;
  const std::size_t first_block = whole.first / scheme.length;
  return for_each_run(whole, [&](const RowPart& part) {
    const PaddedRun<Real> source(part, scheme.length);
    Flags flags = 0;
    for_each_block(part, scheme.length, [&](std::size_t b, std::size_t begin, std::size_t end) {
      // As integers, magnitudes order NaN above infinity.
      const auto greatest = [&](auto key) NARROWFLOAT_BODY {
        Bits most{};
        std::size_t i = begin;
        for (; i + lanes<Real> <= end; i += lanes<Real>)
          most = lane_max(most, key(load<Bits>(source.values + i)));
        if (i < end) {
          const Bits inside = as<Bits>(lane_indices<Bits>() < static_cast<Word>(end - i));
          most = lane_max(most, key(load<Bits>(source.values + i) & inside));
        }
        return fold_lanes(most, [](auto x, auto y) { return lane_max(x, y); });
      };
      const auto value = [](Word bits) { return double{std::bit_cast<Real>(bits)}; };
      BlockState& block = blocks[b - first_block];
      const Word size = greatest([](Bits x) NARROWFLOAT_BODY { return x & C::magnitude; });
      if (size >= C::infinity && scheme.has_wide_scales()) {
        flags |= measure_with_nonfinite(scheme, source.values + begin, end - begin, block);
      } else if (scheme.has_zero_points) {
        // Whichever sign has its bit set comes out on top.
        const auto furthest = [&](Word flip) NARROWFLOAT_BODY {
          const Word top = greatest([=](Bits x) NARROWFLOAT_BODY { return x ^ flip; });
          return top > C::magnitude ? value(top & C::magnitude) : 0;
        };
        block.include(-furthest(0), furthest(~C::magnitude));
      } else {
        block.include(0, value(size));
      }
    });
    return flags;
  });
}

Flags measure(const Quantization& how, const RowPart& part, BlockState* blocks) {
  return (exceeds_float32(part.element) ? measure_as<double> : measure_as<float>)(how.scheme, part,
                                                                                  blocks);
}

template <class Real>
void choose_byte_scales_for(const Quantization& how, BlockState* blocks, std::size_t count,
                            std::uint8_t* scales) {
  WordOf<Real> maxima[run] = {};
  Real factors[run];
  for (std::size_t b = 0; b < count; ++b)
    maxima[b] = std::bit_cast<WordOf<Real>>(static_cast<Real>(blocks[b].high));
  choose_byte_scales(how, maxima, scales, factors, count);
  for (std::size_t b = 0; b < count; ++b) blocks[b].factor = factors[b];
}

Flags choose_scales(const Quantization& how, Element from, BlockState* blocks, std::size_t count,
                    std::uint8_t* scales, std::uint8_t* zero_points) {
  const BlockScheme& scheme = how.scheme;
  Flags flags = 0;
  for (std::size_t b = 0; b < count; b += run) {
    const std::size_t n = std::min(run, count - b);
    if (how.scales != Scales::computed) {
      flags |= adopt_scales(how, needs_float64(how, from), blocks + b, n,
                            scales + b * scheme.scale.size(),
                            scheme.has_zero_points ? zero_points + b : nullptr);
    } else if (scheme.has_wide_scales()) {
      flags |= choose_wide_scales(scheme, blocks + b, n, scales + b * scheme.scale.size(),
                                  scheme.has_zero_points ? zero_points + b : nullptr);
    } else {
      (needs_float64(how, from) ? choose_byte_scales_for<double>
                                : choose_byte_scales_for<float>)(how, blocks + b, n, scales + b);
    }
  }
  return flags;
}

template <class Real>
void clamp_all(Real* values, std::size_t n, Real low, Real high) {
  for (std::size_t i = 0; i < n; ++i) values[i] = std::clamp(values[i], low, high);
}

// A value in float32's top binade may round up to 2^128. This holds the scaled values of its block
// to the element below that.
template <class Real>
void keep_within_float32(const BlockScheme& scheme, Real* scaled, std::size_t n, Real factor) {
  const Codec* element = scheme.element.codec;
  const Real step =
      element ? Real{1} / static_cast<Real>(1 << element->format.mantissa_bits) : scheme.unit();
  const Real limit = (2 - step) * (Real{0x1p127} * factor) / scheme.unit();
  clamp_all(scaled, n, -limit, limit);
}

// The same for a wide scale.
template <class Real>
[[gnu::noinline]] void keep_within_float32(const BlockScheme& scheme, Real* scaled, std::size_t n,
                                           const BlockState& block) {
  double limit = float32_max / std::abs(block.factor);
  if (scheme.element.codec) {
    std::uint16_t code;
    convert({Element::float64, scheme.element, {Rounding::toward_zero, true}}, &limit, &code, 1);
    convert({scheme.element, Element::float64}, &code, &limit, 1);
  } else {
    limit = std::floor(limit);
  }
  clamp_all(scaled, n, static_cast<Real>(block.zero_point - limit),
            static_cast<Real>(block.zero_point + limit));
}

// For a block with a scale of one byte, whose largest magnitude is NaN or at least 2^127.
template <class Real>
[[gnu::noinline]] Flags settle_huge(const BlockScheme& scheme, Real* scaled, std::size_t n,
                                    Real largest, Real factor) {
  const bool powers = scheme.scales_by_powers();
  // The scale of such a block is NaN, which makes every element NaN.
  if (std::isnan(largest)) return std::fill_n(scaled, n, Real{0}), 0;
  if (std::isinf(largest)) {
    if (powers && scheme.element.is_integer()) keep_within_float32(scheme, scaled, n, factor);
    // With a power-of-two scale, the largest float element dequantises to infinity again.
    return powers && scheme.element.codec ? 0 : flag::overflow;
  }
  // No greater scale is left for such a float64.
  if (largest > float32_max) return !powers || factor == Real{0x1p-127} ? flag::overflow : 0;
  if (powers) keep_within_float32(scheme, scaled, n, factor);
  return 0;
}

template <class Real>
NARROWFLOAT_INLINE Flags multiply_block(const BlockScheme& scheme, const Real* from, Real* to,
                                        std::size_t n, Real largest, Real factor, Real per_unit) {
  map_vectors(from, to, n, [=](auto x) NARROWFLOAT_BODY { return x * factor * per_unit; });
  if (largest < Real{0x1p127}) [[likely]]
    return 0;
  return settle_huge(scheme, to, n, largest, factor);
}

template <class Real>
void write_codes(const Quantization& how, const Real* scaled, const RowPart& part,
                 std::uint8_t* packed_row) {
  const int bits = how.scheme.bits();
  std::uint8_t* const packed = packed_row + packed_bytes(part.first, bits);
  alignas(64) std::uint8_t codes[run];
  const Conversion rounding{element_for<Real>, how.scheme.element, {how.rounding, true}, how.seed};
  convert(rounding, scaled, bits < 8 ? codes : packed, part.count, part.index);
  if (bits < 8) pack(codes, packed, part.count, bits);
}

template <class Real>
Flags encode_as(const Quantization& how, const RowPart& whole, const BlockState* blocks,
                std::uint8_t* packed_row) {
  const BlockScheme& scheme = how.scheme;
  const std::size_t first_block = whole.first / scheme.length;
  const Real per_unit = 1 / scheme.unit();
  return for_each_run(whole, [&](const RowPart& part) {
    const PaddedRun<Real> source(part, scheme.length);
    alignas(64) Real scaled[run + lanes<Real>];
    Flags flags = 0;
    for_each_block(part, scheme.length, [&](std::size_t b, std::size_t begin, std::size_t end) {
      const BlockState& block = blocks[b - first_block];
      const Real* const from = source.values + begin;
      const auto factor = static_cast<Real>(block.factor);
      const auto largest = static_cast<Real>(block.largest());
      if (!scheme.has_wide_scales()) {
        flags |=
            multiply_block(scheme, from, scaled + begin, end - begin, largest, factor, per_unit);
        return;
      }
      // Subtracting zero keeps the sign of a zero, which adding it would not.
      const auto shift = static_cast<Real>(0 - block.zero_point);
      map_vectors(from, scaled + begin, end - begin,
                  [=](auto x) NARROWFLOAT_BODY { return x / factor - shift; });
      if (largest > Real{0x1p126} && largest <= float32_max) [[unlikely]]
        keep_within_float32(scheme, scaled + begin, end - begin, block);
    });
    write_codes(how, scaled, part, packed_row);
    return flags;
  });
}

Flags encode(const Quantization& how, const RowPart& part, const BlockState* blocks,
             std::uint8_t* packed_row) {
  return (needs_float64(how, part.element) ? encode_as<double>
                                           : encode_as<float>)(how, part, blocks, packed_row);
}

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

template <class Real, std::size_t length>
Flags quantize_run(const Quantization& how, const RowPart& part, const ScaledRow& row) {
  const std::size_t n = part.count, blocks = divide_up(n, length);
  alignas(64) Real buffer[run], factors[run / length];
  const auto* values = reinterpret_cast<const Real*>(part.values);
  const bool is_real = part.element.kind == element_for<Real>.kind;
  if (!is_real || n < run) {
    convert({part.element, element_for<Real>}, part.values, buffer, n);
    constexpr std::size_t together = length * lanes<Real>;
    std::fill(buffer + n, buffer + divide_up(n, together) * together, Real{0});
    values = buffer;
  }

  alignas(64) WordOf<Real> maxima[run / length];
  find_maxima<Real, length>(values, maxima, blocks);
  choose_byte_scales(how, maxima, row.scales + part.first / length, factors, blocks);

  const Real per_unit = 1 / how.scheme.unit();
  Flags flags = 0;
  for (std::size_t b = 0; b < blocks; ++b) {
    if (is_real) prefetch(values + (b + blocks) * length);
    flags |= multiply_block(how.scheme, values + b * length, buffer + b * length, length,
                            std::bit_cast<Real>(maxima[b]), factors[b], per_unit);
  }
  write_codes(how, buffer, part, row.packed);
  return flags;
}

Flags quantize_microscaling(const Quantization& how, const RowPart& part, const ScaledRow& row) {
  const bool wide = needs_float64(how, part.element);
  const auto one_run = how.scheme.length == 16
                           ? (wide ? quantize_run<double, 16> : quantize_run<float, 16>)
                           : (wide ? quantize_run<double, 32> : quantize_run<float, 32>);
  return for_each_run(part, [&](const RowPart& each) { return one_run(how, each, row); });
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
  return (exceeds_float32(from) ? largest_finite_as<double> : largest_finite_as<float>)(from,
                                                                                        values, n);
}

constexpr BlockKernels block_kernels{pack,
                                     unpack,
                                     measure,
                                     choose_scales,
                                     encode,
                                     quantize_microscaling,
                                     quantize_interleaved,
                                     find_layout,
                                     largest_finite};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(BlockKernels, NARROWFLOAT_TARGET::block_kernels);
}
