// How each instruction set wants a large matrix product cut up and packed. matmul/packed.cpp lays
// out its blocks and builds its innermost loops from these numbers alone.
#pragma once

#include "simd/simd.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// A word is one float32, or two bfloat16 where `dot_bfloat16` is used.
struct PanelShape {
  // The sums that stay in registers. They must leave room for `vectors` + 1 operands.
  std::size_t rows, vectors;
  // The most words of depth that are packed at a time.
  std::size_t depth_words;
  // The most words in a packed block of the right factor, which should stay in the second-level
  // cache.
  std::size_t block_words;
};

#if defined(__AVX512F__)
inline constexpr PanelShape panel_shape{6, 4, 384, 96 << 10};
#elif defined(__aarch64__)
inline constexpr PanelShape panel_shape{6, 4, 256, 64 << 10};  // not tuned on real processors
#else
inline constexpr PanelShape panel_shape{6, 2, 256, 64 << 10};
#endif

static_assert((panel_shape.rows + 1) * panel_shape.vectors + 1 <= vector_registers);

}  // namespace narrowfloat::NARROWFLOAT_TARGET
