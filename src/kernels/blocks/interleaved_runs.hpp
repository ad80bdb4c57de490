// What the sources (matmul/scaled_sources.hpp) of interleaved layouts share.
#pragma once

#include "kernels/blocks/interleaved.hpp"
#include "kernels/matmul/few_rows.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// By code.
const float* all_half_values();

namespace {

struct InterleavedRuns : DenseRuns {
  // A weight has no address of its own, so these sources take only whole chunks along the depth,
  // and prefetch for themselves.
  static constexpr int bits = 0;
  static constexpr bool has_long_blocks = false;
  static constexpr std::size_t span = Unpacked::most;

  static bool can_read(const Matmul& product, std::size_t chunk_length) {
    return product.right.runs_along_depth() && product.depth % chunk_length == 0;
  }

  NARROWFLOAT_INLINE static Run run_at(const Factor& weights, std::size_t line, std::size_t depth,
                                       std::size_t, Room&) {
    return {reinterpret_cast<char*>(weights.scaled_row(line).packed) +
            weights.blocks->scheme.row_bytes(depth)};
  }

  // Also asks for as many bytes of the run that will follow.
  NARROWFLOAT_INLINE static const std::uint8_t* blocks_at(Row row, std::size_t first_byte,
                                                          std::size_t bytes, std::ptrdiff_t ahead) {
    for (std::size_t i = 0; i < bytes; i += 64) prefetch_far(row.codes + first_byte + i, ahead);
    return reinterpret_cast<const std::uint8_t*>(row.codes) + first_byte;
  }
};

// For blocks of 32 that start with a float16 scale. A look-up takes no arithmetic port.
template <std::size_t block_bytes>
struct HalfScaledRuns : InterleavedRuns {
  struct Stage {};
  const float* half_values = all_half_values();

  NARROWFLOAT_INLINE static void prepare(Row row, std::size_t first, std::size_t, Stage&,
                                         std::ptrdiff_t ahead) {
    blocks_at(row, first / 32 * block_bytes, span / 32 * block_bytes, ahead);
  }

  NARROWFLOAT_INLINE float scale_of(Row row, std::size_t i, std::size_t further = 0) const {
    return half_values[load<std::uint16_t>(row.codes +
                                           (i / 32 * block_bytes + further * block_bytes))];
  }
  NARROWFLOAT_INLINE static const char* codes_of(Row row, std::size_t i) {
    return row.codes + (i / 32 * block_bytes + 2);
  }
};

// A `dot_rows` that uses such a source where it can.
template <class Source>
bool dot_directly(const Matmul& product, Tile tile, float* workspace) {
  return Source::can_read(product, chunk<Source>)
             ? multiply_with(Source{}, product, tile, workspace)
             : dot_unpacked(product, tile, workspace);
}

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET
