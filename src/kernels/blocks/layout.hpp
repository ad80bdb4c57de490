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
};

}  // namespace narrowfloat
