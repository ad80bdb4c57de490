#include "runtime/quantize.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "runtime/dispatch.hpp"
#include "runtime/pool.hpp"
#include "runtime/strided.hpp"

namespace narrowfloat::runtime {
namespace {

constexpr std::size_t piece = 1 << 16;

// Calls `visit(packed, scales, index of the first element, count)` on parts of rows.
template <class Visit>
Flags for_each_piece(const BlockScheme& scheme, BlockRows array, Visit visit) {
  if (array.rows == 0 || array.length == 0) return 0;
  if (array.length % scheme.length == 0) array.length *= std::exchange(array.rows, 1);
  const std::size_t pieces = (array.length + piece - 1) / piece;
  const std::size_t rows_together = std::max<std::size_t>(piece / array.length, 1);
  const std::size_t row_bytes = packed_bytes(array.length, scheme.bits());
  const std::size_t row_blocks = (array.length + scheme.length - 1) / scheme.length;
  const std::size_t threads =
      threads_worth(cost::table * static_cast<double>(array.rows * array.length));
  return parallel_for(
      (array.rows + rows_together - 1) / rows_together * pieces, threads, [&](std::size_t task) {
        const std::size_t first = task % pieces * piece, top = task / pieces * rows_together;
        Flags flags = 0;
        for (std::size_t row = top; row < std::min(array.rows, top + rows_together); ++row) {
          flags |= visit(array.packed + row * row_bytes + packed_bytes(first, scheme.bits()),
                         array.scales + row * row_blocks + first / scheme.length,
                         row * array.length + first, std::min(piece, array.length - first));
        }
        return flags;
      });
}

}  // namespace

Flags quantize(const Quantization& how, Element from, const char* values, BlockRows to) {
  return for_each_piece(how.scheme, to,
                        [&](auto packed, auto scales, std::size_t index, std::size_t n) {
                          return kernels<BlockKernels>().quantize(
                              how, from, values + index * from.size(), packed, scales, n, index);
                        });
}

Flags dequantize(const BlockScheme& scheme, BlockRows from, Element to, char* values) {
  const BlockDecoder decoder(scheme);
  return for_each_piece(scheme, from,
                        [&](auto packed, auto scales, std::size_t index, std::size_t n) {
                          return kernels<BlockKernels>().dequantize(decoder, packed, scales, to,
                                                                    values + index * to.size(), n);
                        });
}

double largest_finite(Element from, const char* values, std::size_t n) {
  std::vector<double> largest(n / piece + 1);
  parallel_for(largest.size(), threads_worth(cost::streaming * static_cast<double>(n)),
               [&](std::size_t i) {
                 largest[i] = kernels<BlockKernels>().largest_finite(
                     from, values + i * piece * from.size(), std::min(piece, n - i * piece));
                 return Flags{0};
               });
  return std::ranges::max(largest);
}

}  // namespace narrowfloat::runtime
