// Packed codes, and rows of them in blocks that share a scale.
#pragma once

#include <cstring>
#include <narrowfloat/formats.hpp>
#include <span>

#include "kernels/blocks/layout.hpp"
#include "kernels/kernels.hpp"

namespace narrowfloat {

// Codes are packed from the low bits of the first byte upward.
constexpr std::size_t packed_bytes(std::size_t count, int bits) {
  return (count * static_cast<std::size_t>(bits) + 7) / 8;
}

// In a planar layout, a value is (element - zero point) * unit() * scale * tensor_scale. An
// interleaved layout uses only `length`, `tensor_scale` and `codebook`.
struct BlockScheme {
  Element element;     // a narrow float, or an integer of at most 8 bits
  Element scale;       // a narrow float, or float32
  std::size_t length;  // of a block, along a row
  float tensor_scale = 1;
  bool has_zero_points = false;
  bool offset_binary = false;  // signed integers are stored less their least value
  const BlockLayout* layout = nullptr;
  const std::int8_t* codebook = nullptr;  // of an interleaved layout that needs one

  constexpr std::size_t row_bytes(std::size_t count) const {
    return layout->bytes ? divide_up(count, length) * layout->bytes : packed_bytes(count, bits());
  }
  // In the plane of scales, for each block.
  constexpr std::size_t scale_bytes() const { return layout->bytes ? 0 : scale.size(); }
  constexpr int bits() const { return element.size() == 2 ? 16 : element.bits; }
  constexpr bool has_wide_scales() const { return scale.size() > 1; }
  constexpr bool scales_by_powers() const {
    return !has_wide_scales() && scale.codec->format.mantissa_bits == 0;
  }
  // As in MXINT8, integers that are scaled by powers of two count fractions below 2.
  constexpr float unit() const {
    if (element.codec || !scales_by_powers()) return 1;
    return 2 / static_cast<float>(element.integer_format().max() + 1);
  }
  // No smaller scale takes an element past float32.
  constexpr float large_scale() const {
    return element.codec ? static_cast<float>(0x1p127 / element.codec->largest()) : 0x1p118f;
  }
  // Whether it has short blocks with a scale of one byte, as MX and NVFP4 do.
  constexpr bool is_microscaling() const {
    return !has_wide_scales() && (length == 16 || length == 32);
  }
};

// Where a row starts. Rows of the same blocks share their scales and zero points.
struct ScaledRow {
  std::uint8_t* packed;
  std::uint8_t* scales;
  std::uint8_t* zero_points;  // a byte each, signed if the elements are
};

// A scheme, with the values of its codes in tables.
struct BlockDecoder {
  BlockScheme scheme;
  float scales[256] =
      {};  // by code, if scales have one byte, times the unit and the tensor's scale
  float nibbles[16] = {};  // by code, if elements have four bits
  // An integer is (code ^ flip) - bias.
  std::uint8_t flip = 0, bias = 0;
  bool scales_are_bfloat16;
  float large_scale = scheme.large_scale();

  explicit BlockDecoder(const BlockScheme& described)
      : scheme(described),
        scales_are_bfloat16(scheme.scale.codec &&
                            scheme.scale.codec->format.reads_like(format_named("bfloat16"))) {
    if (!scheme.has_wide_scales()) tabulate(*scheme.scale.codec, scales);
    for (float& scale : scales) scale *= scheme.tensor_scale * scheme.unit();
    if (scheme.element.is_integer()) {
      bias = static_cast<std::uint8_t>(-scheme.element.integer_format().min());
      flip = scheme.offset_binary ? 0 : bias;
      for (int code = 0; code < 16; ++code)
        nibbles[code] = static_cast<float>((code ^ flip) - bias);
    } else if (scheme.bits() == 4) {
      tabulate(*scheme.element.codec, nibbles);
    }
  }

  [[gnu::always_inline]] float scale_of(const ScaledRow& row, std::size_t block) const {
    if (!scheme.has_wide_scales()) return scales[row.scales[block]];
    if (scheme.scale.codec == nullptr) return read<float>(row.scales, block);
    const std::uint32_t code = read<std::uint16_t>(row.scales, block);
    if (scales_are_bfloat16) return std::bit_cast<float>(code << 16);
    return static_cast<float>(scheme.scale.codec->decode<double>(std::uint64_t{code}));
  }

  [[gnu::always_inline]] float zero_point_of(const ScaledRow& row, std::size_t block) const {
    if (!scheme.has_zero_points) return 0;
    const std::uint8_t byte = row.zero_points[block];
    return static_cast<float>(scheme.element.is_signed ? static_cast<std::int8_t>(byte) : byte);
  }

 private:
  template <class T>
  [[gnu::always_inline]] static T read(const std::uint8_t* items, std::size_t index) {
    T item;
    std::memcpy(&item, items + index * sizeof item, sizeof item);
    return item;
  }

  // By way of float64, in which the smallest e8m0 scale is a normal number.
  template <std::size_t count>
  static void tabulate(const Codec codec, float (&values)[count]) {
    for (std::uint64_t code = 0; code < count; ++code)
      values[code] = static_cast<float>(codec.decode<double>(code));
  }
};

// Where quantising gets each block's scale.
enum class Scales {
  computed,  // from its extremes
  searched,  // only in an interleaved layout; Python searches for a plane of scales
  given,     // it is already in place, and the rest of the block is chosen to suit it
  kept,      // so are the zero points, offsets and multiples
};

struct Quantization {
  BlockScheme scheme;
  // A power-of-two scale is doubled if the block's largest significand, in [1, 2), exceeds this.
  double double_scale_above;
  Rounding rounding;
  std::uint64_t seed;
  Scales scales = Scales::computed;
  // What each squared error counts for in a search. This repeats with each row, of whole blocks.
  std::span<const float> importance = {};
};

// What is known of a block while it is quantised.
struct BlockState {
  // Its values lie between these. `high` is NaN if its scale should be.
  double low = 0, high = 0;
  // Its values are divided by this if scales are wide, and else multiplied.
  double factor = 0, zero_point = 0;

  constexpr void include(double other_low, double other_high) {
    if (other_low < low) low = other_low;
    if (high == high && !(other_high <= high)) high = other_high;
  }
  constexpr double largest() const { return -low > high ? -low : high; }
};

// Some neighbouring values of one row, in their plain form.
struct RowPart {
  Element element;
  char* values;
  std::size_t first, count;  // within the row
  std::uint64_t index;       // of the first within the array, as for a cast
};

struct BlockKernels {
  void (*pack)(const std::uint8_t* codes, std::uint8_t* packed, std::size_t n, int bits);
  void (*unpack)(const std::uint8_t* packed, std::uint8_t* codes, std::size_t n, int bits);

  // The three steps of quantising. A part starts at a multiple of 8, and `blocks` at its first
  // block.
  Flags (*measure)(const Quantization&, const RowPart&, BlockState* blocks);
  Flags (*choose_scales)(const Quantization&, Element from, BlockState* blocks, std::size_t count,
                         std::uint8_t* scales, std::uint8_t* zero_points);
  Flags (*encode)(const Quantization&, const RowPart&, const BlockState* blocks,
                  std::uint8_t* packed_row);
  // All three at once, for a microscaling scheme whose blocks lie within rows. A part starts at a
  // block.
  Flags (*quantize_microscaling)(const Quantization&, const RowPart&, const ScaledRow&);
  // Likewise for an interleaved layout.
  Flags (*quantize_interleaved)(const Quantization&, const RowPart&, const ScaledRow&);

  // The interleaved layout of this name, or with no name the scheme's planar one. Null if none.
  const BlockLayout* (*find_layout)(std::string_view name, const BlockScheme&);

  double (*largest_finite)(Element from, const void* values, std::size_t n);

  template <Isa>
  static const BlockKernels& built_for();
};

}  // namespace narrowfloat
