// What quantising and dequantising share. Both take a row a cache-sized run at a time.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/blocks/packing.hpp"
#include "kernels/cast/convert_and_copy.hpp"
#include "kernels/codec/fast_codec.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

inline constexpr std::size_t run = 1024;

inline constexpr float float32_max = std::numeric_limits<float>::max();
inline constexpr std::uint8_t greatest_power = 254;  // the code of 2^127

template <class Real>
constexpr Element element_for = sizeof(Real) == 4 ? Element::float32 : Element::float64;

template <class Real>
using WordOf = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;

template <class Visit>
NARROWFLOAT_INLINE Flags for_each_run(const RowPart& part, Visit visit) {
  Flags flags = 0;
  for (std::size_t i = 0; i < part.count; i += run) {
    flags |= visit(RowPart{part.element, part.values + i * part.element.size(), part.first + i,
                           std::min(run, part.count - i), part.index + i});
  }
  return flags;
}

// Calls `visit(block, begin, end)` for the values of the part that lie in each block of its row.
template <class Visit>
NARROWFLOAT_INLINE void for_each_block(const RowPart& part, std::size_t length, Visit visit) {
  std::size_t block = part.first / length;
  for (std::size_t begin = 0, end; begin < part.count; begin = end, ++block) {
    end = std::min((block + 1) * length - part.first, part.count);
    visit(block, begin, end);
  }
}

// Takes whole vectors, so it may read and write up to one past `n`.
template <class Real, class Function>
NARROWFLOAT_INLINE void map_vectors(const Real* from, Real* to, std::size_t n, Function function) {
  for (std::size_t i = 0; i < n; i += lanes<Real>)
    store(to + i, function(load<Vector<Real>>(from + i)));
}

// The `decode` of every planar layout.
Flags decode_planes(const BlockDecoder& decoder, const ScaledRow& row, const RowPart& part);

Flags quantize_interleaved(const Quantization&, const RowPart&, const ScaledRow&);

const BlockLayout* find_layout(std::string_view name, const BlockScheme& scheme);

}  // namespace narrowfloat::NARROWFLOAT_TARGET
