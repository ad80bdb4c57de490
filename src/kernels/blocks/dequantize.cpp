// From planes of elements and scales to values.
#include "kernels/blocks/runs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// Whether scaling takes a finite element out of Real's range.
template <class Real>
[[gnu::noinline]] bool overflows(const BlockDecoder& decoder, const ScaledRow& row,
                                 std::size_t block, const Real* elements, std::size_t n,
                                 Real zero) {
  const BlockScheme& scheme = decoder.scheme;
  const float scale = decoder.scale_of(row, block);
  // The largest float element at the greatest scale is how `quantize` writes infinity.
  const double infinite =
      scheme.scales_by_powers() && scheme.element.codec && row.scales[block] == greatest_power
          ? scheme.element.codec->largest()
          : std::numeric_limits<double>::infinity();
  return std::any_of(elements, elements + n, [&](Real element) {
    return std::abs(element) < infinite && !std::isfinite((element - zero) * scale);
  });
}

// `length` is that of a microscaling scheme's blocks, at one of which the part starts, or else 0.
template <class Real, std::size_t length>
Flags dequantize_run(const BlockDecoder& decoder, const ScaledRow& row, const RowPart& part) {
  const BlockScheme& scheme = decoder.scheme;
  const std::size_t n = part.count;
  const std::uint8_t* packed = row.packed + packed_bytes(part.first, scheme.bits());
  alignas(64) std::uint8_t codes[run];
  if (scheme.bits() < 8) unpack(std::exchange(packed, codes), codes, n, scheme.bits());
  alignas(64) Real elements[run + 32], scaled[run + 32];
  const Element stored = scheme.offset_binary ? Element::uint8 : scheme.element;
  convert({stored, element_for<Real>}, packed, elements, n);
  if (length == 0 || n % 32 != 0) std::fill_n(elements + n, 32, Real{0});

  const bool fills_vectors =
      length ? n % 32 == 0
             : (n | (part.first + n <= scheme.length ? 0 : part.first | scheme.length)) % 16 == 0;
  const bool direct = part.element.kind == element_for<Real>.kind && fills_vectors;
  Real* const values = direct ? reinterpret_cast<Real*>(part.values) : scaled;
  const float large = decoder.large_scale, offset = scheme.offset_binary ? decoder.bias : 0;
  Flags flags = 0;
  const auto scale_block = [&](std::size_t block, std::size_t at, std::size_t count, float scale,
                               Real zero) NARROWFLOAT_BODY {
    if (std::abs(scale) > large) [[unlikely]] {
      if (overflows(decoder, row, block, elements + at, count, zero)) flags |= flag::overflow;
    }
    map_vectors(elements + at, values + at, count,
                [&](auto x) NARROWFLOAT_BODY { return (length ? x : x - zero) * Real{scale}; });
  };
  if constexpr (length != 0) {
    for (std::size_t at = 0, block = part.first / length; at < n; at += length, ++block)
      scale_block(block, at, length, decoder.scales[row.scales[block]], 0);
  } else {
    for_each_block(part, scheme.length,
                   [&](std::size_t block, std::size_t begin, std::size_t end) NARROWFLOAT_BODY {
                     scale_block(block, begin, end - begin, decoder.scale_of(row, block),
                                 offset + decoder.zero_point_of(row, block));
                   });
  }
  return direct ? flags
                : flags | convert({element_for<Real>, part.element}, values, part.values, n);
}

template <class Real>
Flags dequantize_as(const BlockDecoder& decoder, const ScaledRow& row, const RowPart& part) {
  const BlockScheme& scheme = decoder.scheme;
  const bool whole_blocks =
      scheme.is_microscaling() && !scheme.offset_binary && (part.first & (scheme.length - 1)) == 0;
  const auto one_run = !whole_blocks         ? dequantize_run<Real, 0>
                       : scheme.length == 16 ? dequantize_run<Real, 16>
                                             : dequantize_run<Real, 32>;
  return for_each_run(part, [&](const RowPart& each) { return one_run(decoder, row, each); });
}

}  // namespace

Flags decode_planes(const BlockDecoder& decoder, const ScaledRow& row, const RowPart& part) {
  const std::size_t size = part.element.size();
  const auto from_a_byte = size > 4 ? dequantize_as<double> : dequantize_as<float>;
  const std::size_t skipped = part.first % 8;
  if (skipped == 0) return from_a_byte(decoder, row, part);

  // Every eighth code starts a byte.
  const std::size_t head = std::min(8 - skipped, part.count);
  char eight[8 * sizeof(LongDouble)];
  const Flags flags =
      from_a_byte(decoder, row, {part.element, eight, part.first - skipped, skipped + head, 0});
  std::memcpy(part.values, eight + skipped * size, head * size);
  return flags | from_a_byte(decoder, row,
                             {part.element, part.values + head * size, part.first + head,
                              part.count - head, 0});
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
