// How the matmul kernels read their factors and write their results.
#pragma once

#include <algorithm>

#include "kernels/codec/fast_codec.hpp"
#include "kernels/matmul/interface.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

constexpr std::size_t round_up(std::size_t n, std::size_t unit) {
  return (n + unit - 1) / unit * unit;
}

// Where an element lies, for a factor that is not block-scaled.
inline const char* address_of(const Factor& factor, std::size_t line, std::size_t depth) {
  return factor.data + static_cast<std::ptrdiff_t>(line) * factor.line_stride +
         static_cast<std::ptrdiff_t>(depth) * factor.depth_stride;
}

inline bool same_codes(Element a, Element b) {
  return a.kind == b.kind &&
         (a.kind != Element::narrow || a.codec->format.reads_like(b.codec->format));
}

// Whether all the format's values are bfloat16 values.
inline bool fits_bfloat16(const Codec& codec) {
  return codec.format.mantissa_bits <= 7 && codec.min_exponent - codec.format.mantissa_bits >= -133;
}
inline bool fits_bfloat16(const Factor& factor) {
  return !factor.blocks && factor.element.codec && fits_bfloat16(*factor.element.codec);
}

// `n` elements from (line, depth) onward, along the line or across the lines, as `to`. The result
// is in `buffer`, or in the factor if it lies there just so.
const void* view_run(const Factor& factor, std::size_t line, std::size_t depth, bool along_depth,
                     std::size_t n, Element to, void* buffer);

// The same, always into `buffer`, and followed by zeros up to `padded` elements.
void read_run(const Factor& factor, std::size_t line, std::size_t depth, bool along_depth,
              std::size_t n, Element to, void* buffer, std::size_t padded);

// Rounds and stores finished sums, whose rows are `pitch` floats apart.
Flags write_sums(const Matmul& product, Tile tile, const float* sums, std::size_t pitch);

Flags multiply_few_rows(const Matmul& product, Tile tile, void* workspace);
double dot(const Codec& codec, const void* a, const void* b, std::size_t n);

Flags multiply_packed(const Matmul& product, Tile tile, void* workspace);

}  // namespace narrowfloat::NARROWFLOAT_TARGET
