#include "runtime/matmul/symmetric.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/cast/transpose.hpp"
#include "runtime/processor/dispatch.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::runtime {

bool is_worth_mirroring(const Matmul& product) {
  const Factor &a = product.left, &b = product.right;
  const bool is_one_factor = a.data == b.data && a.line_stride == b.line_stride &&
                             a.depth_stride == b.depth_stride && !a.blocks && !b.blocks &&
                             a.element.codec == b.element.codec;
  return is_one_factor && product.rows == product.columns && product.rows >= 48 &&
         product.depth >= 32 &&
         product.column_stride == static_cast<std::ptrdiff_t>(product.result.size());
}

void mirror_lower_triangle(const Matmul& product, std::size_t threads) {
  constexpr std::size_t band = 64;
  const auto transpose = kernels<TransposeKernels>().transpose;
  const std::ptrdiff_t down = product.row_stride, across = product.column_stride;
  const std::size_t size = product.result.size();
  parallel_for(divide_up(product.rows, band), threads, [&](std::size_t index) {
    const auto first = static_cast<std::ptrdiff_t>(index * band),
               n = static_cast<std::ptrdiff_t>(std::min(band, product.rows - index * band));
    char* const rows = product.out + first * down;
    if (first != 0) transpose({rows, product.out + first * across, down, down, n, first}, size);
    // The square on the diagonal is both read and written, so it goes through a buffer.
    alignas(64) char turned[band][band * sizeof(float)];
    char* const square = rows + first * across;
    transpose({square, turned[0], down, sizeof turned[0], n, n}, size);
    for (std::ptrdiff_t i = 0; i < n; ++i) {
      std::memcpy(square + i * (down + across), turned[i] + i * across,
                  static_cast<std::size_t>((n - i) * across));
    }
    return Flags{0};
  });
}

}  // namespace narrowfloat::runtime
