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

// What quantising may choose in a block of an interleaved layout. The block has a float16 scale,
// and after it a float16 offset if the layout has offsets. Each group of weights takes a whole
// multiple of both. Offsets that have multiples are subtracted.
struct Choices {
  std::size_t group = 0;  // 0 if the layout cannot be written
  int least_code = 0, most_code = 0;
  int least_multiple = 1, most_multiple = 1;
  std::size_t scale_at = 0;
  const std::int8_t* values = nullptr;  // of the 16 codes, if they are unevenly spaced

  constexpr bool has_multiples() const { return most_multiple > 1; }
};

// A block's choices. Each counts up from its least.
struct Chosen {
  const std::uint8_t* codes;
  const std::uint8_t *multiples, *offset_multiples;
};

struct BlockLayout {
  // Interleaved: its name, and the weights and the bytes in a block.
  std::string_view name = {};
  std::size_t weights = 0, bytes = 0;
  // Planar: whether it is the layout of this scheme.
  bool (*serves)(const BlockScheme&) = nullptr;

  // Writes the values of any part of a row. Indexing and every product need nothing more.
  Flags (*decode)(const BlockDecoder&, const ScaledRow&, const RowPart&);
  // Optional: adds up a tile of a product of a few rows, decoding the weights in registers. It may
  // decline, and `decode` is then used. `workspace` starts with the sums, which are zeros.
  bool (*dot_rows)(const Matmul&, Tile, float* workspace) = nullptr;

  // Interleaved: unpacks the blocks that hold `count` weights. Some need the decoder's codebook.
  void (*unpack)(const std::int8_t* codebook, const std::uint8_t* blocks, std::size_t count,
                 Unpacked&) = nullptr;
  bool has_offsets = false;
  std::size_t codebook_bytes = 0;
  // Optional, for quantising. These write all of a block but its float16s.
  Choices choices = {};
  void (*pack_multiples)(const Chosen&, std::uint8_t* block) = nullptr;
  void (*pack_codes)(const Chosen&, std::uint8_t* block) = nullptr;
};

}  // namespace narrowfloat
