// Planes of 4- and 8-bit integers, with any scales and perhaps zero points.
#include "kernels/blocks/planar_runs.hpp"
#include "kernels/blocks/runs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

template <int integer_bits, int vector_count, bool has_zero_points>
struct IntegerSource : FloatScaledRuns<integer_bits, vector_count * width> {
  static constexpr int bits = integer_bits, vectors = vector_count;
  using Order = std::conditional_t<bits == 4, EvenThenOdd, InOrder>;
  std::uint32_t flip;
  float bias;

  explicit IntegerSource(const BlockDecoder& decoder) : flip(decoder.flip), bias(decoder.bias) {}

  NARROWFLOAT_INLINE std::array<F32, vectors> load(auto run, std::size_t i) const {
    const float scale = run.scale_of(i);
    const auto value_of = [&](U32 codes) NARROWFLOAT_BODY {
      const F32 element = __builtin_convertvector(as<I32>(codes ^ flip), F32) - bias;
      return (has_zero_points ? element - run.zero_points[i >> run.shift] : element) * scale;
    };
    std::array<F32, vectors> values;
    NARROWFLOAT_UNROLL
    for (std::size_t v = 0; v < vectors; v += 8 / bits) {
      const U32 bytes = load_bytes_wide(run.codes + (i + v * width) * bits / 8);
      if constexpr (bits == 8) {
        values[v] = value_of(bytes);
      } else if constexpr (width == 16) {
        const F32 all = value_of(lane_indices<U32>());
        values[v] = permute(all, bytes), values[v + 1] = permute(all, bytes >> 4);
      } else {
        values[v] = value_of(bytes & 15), values[v + 1] = value_of(bytes >> 4);
      }
    }
    return values;
  }
};

bool dot_rows(const Matmul& product, Tile tile, float* workspace) {
  const BlockDecoder& decoder = *product.right.blocks;
  const auto try_with = [&]<class Source>(const Source& source) {
    return Source::can_read(product.right) && multiply_with(source, product, tile, workspace);
  };
  const bool has_zero_points = decoder.scheme.has_zero_points;
  if (decoder.scheme.bits() == 8)
    return !has_zero_points && try_with(IntegerSource<8, 2, false>(decoder));
  if (has_zero_points) return try_with(IntegerSource<4, 2, true>(decoder));
  return try_with(IntegerSource<4, 4, false>(decoder)) ||
         try_with(IntegerSource<4, 2, false>(decoder));
}

bool serves(const BlockScheme& scheme) {
  return scheme.element.is_integer() && (scheme.bits() == 4 || scheme.bits() == 8);
}

}  // namespace

extern constexpr BlockLayout integers_layout{
    .serves = serves, .decode = decode_planes, .dot_rows = dot_rows};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
