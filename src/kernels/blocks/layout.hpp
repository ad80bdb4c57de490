// A block layout is one way to store quantised weights. Each has a file in layouts/.
//
// In an interleaved layout, such as GGUF's, each block holds its own scales. In a planar layout the
// codes, the scales and the zero points are separate arrays, which a BlockScheme describes.
#pragma once

#include <narrowfloat/codec.hpp>
#include <string_view>

namespace narrowfloat {

struct BlockScheme;
struct BlockDecoder;
struct Quantization;
struct ScaledRow;
struct RowPart;
struct Matmul;
struct Tile;

// Some blocks of an interleaved layout, in the form that all such layouts share. A weight is its
// code times a scale, plus an offset if the layout has those. There is one of each for 16 weights.
struct Unpacked {
  static constexpr std::size_t most = 256;
  alignas(64) std::int8_t codes[most];  // not negative, if there are offsets
  float scales[most / 16], offsets[most / 16];
};

struct BlockLayout {
  // Interleaved: its name, and the weights and the bytes in a block.
  std::string_view name = {};
  std::size_t weights = 0, bytes = 0;
  // Planar: whether it is the layout of this scheme.
  bool (*serves)(const BlockScheme&) = nullptr;

  // Writes the values of any part of a row. Indexing and every product need nothing more.
  Flags (*decode)(const BlockDecoder&, const ScaledRow&, const RowPart&);
  // Optional, and only if interleaved: quantises a part that starts at a block.
  Flags (*encode)(const Quantization&, const RowPart&, const ScaledRow&) = nullptr;
  // Optional: adds up a tile of a product of a few rows, decoding the weights in registers. It may
  // decline, and `decode` is then used. `workspace` starts with the sums, which are zeros.
  bool (*dot_rows)(const Matmul&, Tile, float* workspace) = nullptr;

  // Interleaved: unpacks the blocks that hold `count` weights. Some need the decoder's codebook.
  void (*unpack)(const std::int8_t* codebook, const std::uint8_t* blocks, std::size_t count,
                 Unpacked&) = nullptr;
  bool has_offsets = false;
  std::size_t codebook_bytes = 0;
};

}  // namespace narrowfloat
