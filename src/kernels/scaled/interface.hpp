// Packed codes, and rows of them in blocks that share a scale: MX and NVFP4.
#pragma once

#include "kernels/kernels.hpp"

namespace narrowfloat {

// Codes are packed from the low bits of the first byte upward.
constexpr std::size_t packed_bytes(std::size_t count, int bits) {
  return (count * static_cast<std::size_t>(bits) + 7) / 8;
}

inline constexpr float int8_unit = 0x1p-6f;

struct BlockScheme {
  Element element;     // a narrow format, or int8 in units of `int8_unit`
  const Codec* scale;  // e8m0, for powers of two, or e4m3fn
  std::size_t length;  // of a block: 16 or 32
  float tensor_scale = 1;

  constexpr int bits() const { return element.codec ? element.codec->format.bits() : 8; }
  constexpr bool scales_by_powers() const { return scale->format.mantissa_bits == 0; }
};

// A scheme, with the values of its codes in tables.
struct BlockDecoder {
  BlockScheme scheme;
  float scales[256];       // by code, times the tensor's scale
  float nibbles[16] = {};  // by code, if elements have four bits

  explicit BlockDecoder(const BlockScheme& described) : scheme(described) {
    tabulate(*scheme.scale, scales);
    for (float& scale : scales) scale *= scheme.element.codec ? scheme.tensor_scale : int8_unit;
    if (scheme.bits() == 4) tabulate(*scheme.element.codec, nibbles);
  }

 private:
  // By way of float64, in which the smallest e8m0 scale is a normal number.
  template <std::size_t count>
  static void tabulate(const Codec codec, float (&values)[count]) {
    for (std::uint64_t code = 0; code < count; ++code)
      values[code] = static_cast<float>(codec.decode<double>(code));
  }
};

struct Quantization {
  BlockScheme scheme;
  // A power-of-two scale is doubled if the block's largest significand, in [1, 2), exceeds this.
  double double_scale_above;
  Rounding rounding;
  std::uint64_t seed;
};

struct BlockKernels {
  void (*pack)(const std::uint8_t* codes, std::uint8_t* packed, std::size_t n, int bits);
  void (*unpack)(const std::uint8_t* packed, std::uint8_t* codes, std::size_t n, int bits);

  // Both start at the first element of a block, and the last block may be short. `index` is as
  // for a cast.
  Flags (*quantize)(const Quantization&, Element from, const void* values, std::uint8_t* packed,
                    std::uint8_t* scales, std::size_t n, std::uint64_t index);
  Flags (*dequantize)(const BlockDecoder&, const std::uint8_t* packed, const std::uint8_t* scales,
                      Element to, void* values, std::size_t n);

  double (*largest_finite)(Element from, const void* values, std::size_t n);

  template <Isa>
  static const BlockKernels& built_for();
};

}  // namespace narrowfloat
