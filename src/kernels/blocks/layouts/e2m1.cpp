// Planes of 4-bit floats in short blocks with one-byte scales: MXFP4 and NVFP4.
#include "kernels/blocks/nibble_values.hpp"
#include "kernels/blocks/planar_runs.hpp"
#include "kernels/blocks/runs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

#if NARROWFLOAT_VECTOR_BYTES == 64
// The values of the 4-bit codes under each scale. One vector holds them, so a look-up is all that
// decoding needs.
struct Tables {
  F32 values[256];

  explicit Tables(const BlockDecoder& decoder) {
    for (std::size_t scale = 0; scale < 256; ++scale)
      values[scale] = load<F32>(decoder.nibbles) * decoder.scales[scale];
  }
};

template <std::size_t block_length>
struct TabulatedRuns : ByteScaledRuns<4, block_length> {
  const Tables* tables;
};

template <std::size_t block_length>
struct NibbleSource : TabulatedRuns<block_length> {
  static constexpr int bits = 4, vectors = 2;
  // With a block in each vector, its lanes take elements from the block's two halves in turn.
  static constexpr auto order = block_length == step ? even_then_odd : order_of<step>([](auto i) {
    return i / 16 * 16 + i % 2 * 8 + i % 16 / 2;
  });

  NARROWFLOAT_INLINE std::array<F32, 2> load(auto run, std::size_t i) const {
    const auto look_up = [&](std::size_t block, U32 codes) NARROWFLOAT_BODY {
      return permute(this->tables->values[run.scales[i / block_length + block]], codes);
    };
    if constexpr (block_length == step) {
      const U32 bytes = load_bytes_wide(run.codes + i / 2);
      return {look_up(0, bytes), look_up(0, bytes >> 4)};
    } else {
      const auto values_of = [&](std::size_t block) NARROWFLOAT_BODY {
        const auto codes = NARROWFLOAT_TARGET::load<std::uint64_t>(run.codes + i / 2 + 8 * block);
        return look_up(block, as<U32>(splat<U64>(codes)) >> (lane_indices<U32>() / 2 * 4));
      };
      return {values_of(0), values_of(1)};
    }
  }
};
#else
// Twice the value of each code is a small integer.
template <std::size_t block_length>
struct NibbleSource : DeferredByteScaledRuns<4, block_length> {
  static constexpr int bits = 4, vectors = 8;
  // The low nibbles, then the high ones.
  static constexpr auto order = order_of<8 * width>([](std::size_t place) {
    return place % width * 8 + place / width % 4 * 2 + place / width / 4;
  });
  static constexpr float gain = 0x1p25f;

  NARROWFLOAT_INLINE SignedBytes<2> load(auto run, std::size_t i) const {
    const auto [low, high] = split_nibbles(NARROWFLOAT_TARGET::load<U8>(run.codes + i / 2));
    const U8 doubled = load_groups(doubled_e2m1, 0);
    return {{shuffle_bytes(doubled, low), shuffle_bytes(doubled, high)},
            spread<8 * width / block_length>(
                [&](std::size_t block) NARROWFLOAT_BODY { return this->scale_of(run, i, block); })};
  }
};
using Tables = DeferredScales;
#endif

bool dot_rows(const Matmul& product, Tile tile, float* workspace) {
  const BlockDecoder& decoder = *product.right.blocks;
  const Tables tables(decoder);
  return decoder.scheme.length == 16
             ? multiply_with(NibbleSource<16>{{{}, &tables}}, product, tile, workspace)
             : multiply_with(NibbleSource<32>{{{}, &tables}}, product, tile, workspace);
}

bool serves(const BlockScheme& scheme) {
  const Codec* const codec = scheme.element.codec;
  return codec && codec->format.reads_like(format_named("float4_e2m1fn")) &&
         scheme.is_microscaling();
}

}  // namespace

extern constexpr BlockLayout e2m1_layout{
    .serves = serves, .decode = decode_planes, .dot_rows = dot_rows};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
