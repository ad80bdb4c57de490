// Planes of one-byte floats, with any scales: FP8 and MXFP8.
#include "kernels/blocks/planar_runs.hpp"
#include "kernels/blocks/runs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// These two sources need quick look-ups of bytes. The first is for blocks of 32 with one-byte
// scales.
struct MicroscaledSource : ByteScaledRuns<8, 32> {
  [[maybe_unused]] static constexpr int bits = 8, vectors = 4;
  [[maybe_unused]] static constexpr auto order = even_then_odd;
  ByteSource elements;
  const BlockDecoder* decoder;

  NARROWFLOAT_INLINE std::array<F32, 4> load(Run run, std::size_t i) const {
    const auto values = elements.load(run, i);
    const float first = decoder->scales[run.scales[i / 32]],
                second = decoder->scales[run.scales[(i + step) / 32]];
    return {values[0] * first, values[1] * first, values[2] * second, values[3] * second};
  }
};

struct ScaledSource : FloatScaledRuns<8, 4 * width> {
  [[maybe_unused]] static constexpr int bits = 8, vectors = 4;
  [[maybe_unused]] static constexpr auto order = even_then_odd;
  ByteSource elements;

  NARROWFLOAT_INLINE std::array<F32, 4> load(Run run, std::size_t i) const {
    const auto values = elements.load(run, i);
    const float scale = run.scale_of(i);
    return {values[0] * scale, values[1] * scale, values[2] * scale, values[3] * scale};
  }
};

bool dot_rows([[maybe_unused]] const Matmul& product, [[maybe_unused]] Tile tile,
              [[maybe_unused]] float* workspace) {
  const BlockDecoder& decoder = *product.right.blocks;
  [[maybe_unused]] const Codec& codec = *decoder.scheme.element.codec;
  [[maybe_unused]] const bool is_mx =
      decoder.scheme.is_microscaling() && decoder.scheme.length == 32;
  if constexpr (may_use<Feature::vbmi>) {
    if (uses<Feature::vbmi>()) {
      const ByteSource elements(codec);
      if (is_mx)
        return multiply_with(MicroscaledSource{{}, elements, &decoder}, product, tile, workspace);
      return ScaledSource::can_read(product.right) &&
             multiply_with(ScaledSource{{}, elements}, product, tile, workspace);
    }
  }
  if constexpr (has_half_conversion) {
    using Scaled = HalfByteSource<FloatScaledRuns<8, vector_bytes>>;
    if (!Scaled::serves(codec)) return false;
    if constexpr (vector_bytes <= 32) {
      if (is_mx) {
        const DeferredScales scales(decoder);
        const HalfByteSource<DeferredByteScaledRuns<8, 32>> source(codec, {{}, &scales});
        return multiply_with(source, product, tile, workspace);
      }
    }
    return Scaled::can_read(product.right) &&
           multiply_with(Scaled(codec), product, tile, workspace);
  }
  return false;
}

bool serves(const BlockScheme& scheme) {
  return scheme.element.codec && scheme.bits() == 8 && fits_bfloat16(*scheme.element.codec);
}

}  // namespace

extern constexpr BlockLayout fp8_layout{
    .serves = serves, .decode = decode_planes, .dot_rows = dot_rows};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
