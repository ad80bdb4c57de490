// Chooses how a product of a few rows reads its weights.
#include "kernels/matmul/few_rows.hpp"

#include <cmath>

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// Whether the pair instruction is exact for these activations and any weights of the one-byte
// format, judged by the format's smallest value.
[[maybe_unused]] bool no_product_is_tiny(const Matmul& product) {
  const Codec& codec = *product.right.element.codec;
  const int weights = codec.min_exponent - codec.format.mantissa_bits + Float32::bias;
  if (weights <= 0 || !codec.format.has_zero()) return false;
  for (std::size_t m = 0; m < product.rows; ++m) {
    for (std::size_t depth = 0; depth < product.depth; depth += most_depth) {
      std::uint16_t codes[most_depth];
      const std::size_t length = std::min(most_depth, product.depth - depth),
                        padded = round_up(length, step);
      read_run(product.left, m, depth, true, length, bfloat16, codes, padded);
      if (weights + lowest_exponent(codes, padded / 2, 1, 0) < exponents_needed) return false;
    }
  }
  return true;
}

void clear(float* sums, Tile tile) {
  for (std::size_t m = 0; m < tile.rows; ++m)
    std::fill_n(sums + m * pitch, round_up(tile.columns, 64), 0.0f);
}

// A source that defers its scales leaves a sum that is not finite where it cannot give the right
// one. Only those sums are replaced, so that no result depends on which others share its tile.
void mend_sums(const Matmul& product, Tile tile, float* sums) {
  std::uint32_t worst = 0;
  for (std::size_t m = 0; m < tile.rows; ++m) {
    for (std::size_t j = 0; j < tile.columns; ++j)
      worst = lane_max(worst, std::bit_cast<std::uint32_t>(sums[m * pitch + j]) << 1);
  }
  if (worst < Float32::infinity << 1) return;
  float* const staged = sums + MatmulKernels::few_rows * pitch;
  clear(staged, tile);
  accumulate<Singles>(Float32Source{}, true, product, tile, staged);
  for (std::size_t m = 0; m < tile.rows; ++m) {
    for (std::size_t at = m * pitch; at < m * pitch + tile.columns; ++at) {
      if (!std::isfinite(sums[at])) sums[at] = staged[at];
    }
  }
}

// For plain 8-bit floats, where there are no quick look-ups.
bool multiply_as_halves([[maybe_unused]] const Matmul& product, [[maybe_unused]] Tile tile,
                        [[maybe_unused]] float* sums) {
  if constexpr (has_half_conversion) {
    const Codec& codec = *product.right.element.codec;
    if (HalfByteSource<DenseRuns>::serves(codec))
      return multiply_with(HalfByteSource<DenseRuns>(codec), product, tile, sums);
  }
  return false;
}

}  // namespace

Flags multiply_few_rows(const Matmul& product, Tile tile, void* workspace) {
  auto* const sums = static_cast<float*>(workspace);
  clear(sums, tile);
  if (product.depth == 0) return write_sums(product, tile, sums, pitch);

  const Factor& weights = product.right;
  const std::ptrdiff_t stride =
      weights.runs_along_depth() ? weights.depth_stride : weights.line_stride;
  const bool contiguous = stride == static_cast<std::ptrdiff_t>(weights.element.size());
  const auto directly = [&]<class Source>(const Source& source) {
    if constexpr (has_pair_instruction && std::is_base_of_v<FromPairs<Source>, Source>) {
      // Beside the tables of a byte format there are registers for few sums across the lines.
      if (multiplies_pairs(product)) {
        const bool as_they_lie =
            Source::bits == 16 ||
            ((tile.rows <= 2 || weights.runs_along_depth()) && no_product_is_tiny(product));
        return as_they_lie ? accumulate<Pairs>(source, false, product, tile, sums)
                           : accumulate<Pairs>(Bfloat16Source{}, true, product, tile, sums);
      }
    }
    accumulate<Singles>(source, false, product, tile, sums);
  };
  const auto dot_rows = weights.blocks ? weights.blocks->scheme.layout->dot_rows : nullptr;
  if (weights.blocks || !contiguous || !with_source(weights, directly)) {
    const bool done = weights.blocks ? dot_rows && dot_rows(product, tile, sums)
                                     : contiguous && multiply_as_halves(product, tile, sums);
    done ? mend_sums(product, tile, sums)
         : accumulate<Singles>(Float32Source{}, true, product, tile, sums);
  }
  return write_sums(product, tile, sums, pitch);
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
