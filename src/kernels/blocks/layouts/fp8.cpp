// Planes of one-byte floats, with any scales: FP8 and MXFP8.
#include "kernels/blocks/planar_runs.hpp"
#include "kernels/blocks/runs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// Blocks of 32 with one-byte scales.
struct MicroscaledSource : ByteScaledRuns<8, 32> {
  [[maybe_unused]] static constexpr int bits = 8, vectors = 4;
  using Order = EvenThenOdd;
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
  using Order = EvenThenOdd;
  ByteSource elements;

  NARROWFLOAT_INLINE std::array<F32, 4> load(Run run, std::size_t i) const {
    const auto values = elements.load(run, i);
    const float scale = run.scale_of(i);
    return {values[0] * scale, values[1] * scale, values[2] * scale, values[3] * scale};
  }
};

bool dot_rows([[maybe_unused]] const Matmul& product, [[maybe_unused]] Tile tile,
              [[maybe_unused]] float* workspace) {
  if constexpr (may_use<Feature::vbmi>) {
    if (!uses<Feature::vbmi>()) return false;
    const BlockDecoder& decoder = *product.right.blocks;
    const ByteSource elements(*decoder.scheme.element.codec);
    if (decoder.scheme.is_microscaling() && decoder.scheme.length == 32)
      return multiply_with(MicroscaledSource{{}, elements, &decoder}, product, tile, workspace);
    if (ScaledSource::can_read(product.right))
      return multiply_with(ScaledSource{{}, elements}, product, tile, workspace);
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
