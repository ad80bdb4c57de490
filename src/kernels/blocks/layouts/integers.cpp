// Planes of 4- and 8-bit integers, with any scales and perhaps zero points.
#include "kernels/blocks/planar_runs.hpp"
#include "kernels/blocks/runs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// Most sources read one scale for this many weights.
constexpr std::size_t least_block = 32;

// int8 in two's complement, without zero points.
struct Int8Source : FloatScaledRuns<8, least_block> {
  static constexpr int bits = 8, vectors = least_block / width;
  static constexpr auto order = StoredBytes::order;
  static constexpr float gain = StoredBytes::gain;

  NARROWFLOAT_INLINE StoredBytes load(Run run, std::size_t i) const {
    return {run.codes + i, splat<F32>(run.scale_of(i))};
  }
};

// Any other integers of 8 bits.
struct OffsetByteSource : FloatScaledRuns<8, step> {
  static constexpr int bits = 8, vectors = 2;
  static constexpr auto order = in_order;
  std::uint32_t flip;
  float bias;

  NARROWFLOAT_INLINE std::array<F32, 2> load(Run run, std::size_t i) const {
    const float zero = bias + (run.zero_points ? run.zero_points[i >> run.shift] : 0);
    const auto values_at = [&](std::size_t at) NARROWFLOAT_BODY {
      const I32 codes = as<I32>(load_bytes_wide(run.codes + at) ^ flip);
      return (__builtin_convertvector(codes, F32) - zero) * run.scale_of(i);
    };
    return {values_at(i), values_at(i + width)};
  }
};

#if NARROWFLOAT_VECTOR_BYTES == 64
// One vector holds the values of all 16 codes under a scale, so that each weight is a look-up.
template <bool has_zero_points, int vector_count = 2>
struct NibbleSource : FloatScaledRuns<4, vector_count * width> {
  static constexpr int bits = 4, vectors = vector_count;
  static constexpr auto order = even_then_odd;
  F32 elements;

  explicit NibbleSource(const BlockDecoder& decoder)
      : elements(NARROWFLOAT_TARGET::load<F32>(decoder.nibbles)) {}

  NARROWFLOAT_INLINE std::array<F32, vectors> load(auto run, std::size_t i) const {
    const F32 all =
        (has_zero_points ? elements - run.zero_points[i >> run.shift] : elements) * run.scale_of(i);
    std::array<F32, vectors> values;
    NARROWFLOAT_UNROLL
    for (std::size_t v = 0; v < vectors; v += 2) {
      const U32 bytes = load_bytes_wide(run.codes + (i + v * width) / 2);
      values[v] = permute(all, bytes), values[v + 1] = permute(all, bytes >> 4);
    }
    return values;
  }
};
#else
template <bool has_zero_points>
struct NibbleSource : FloatScaledRuns<4, least_block> {
  static constexpr int bits = 4, vectors = 8;
  static constexpr auto order = Nibbles::order([](std::size_t nibble) { return nibble; });
  static constexpr float gain = 1;
  std::uint16_t flip;
  float bias;

  explicit NibbleSource(const BlockDecoder& decoder)
      : flip(static_cast<std::uint16_t>(decoder.flip * 0x1111)), bias(decoder.bias) {}

  NARROWFLOAT_INLINE Nibbles load(Run run, std::size_t i) const {
    const auto for_each_lane = [&](auto value_at) NARROWFLOAT_BODY {
      return spread<byte_groups>(
          [&](std::size_t group) NARROWFLOAT_BODY { return value_at(i + least_block * group); });
    };
    const F32 zero = !has_zero_points ? splat<F32>(8) : bias + for_each_lane([&](std::size_t at) {
                                                          return run.zero_points[at >> run.shift];
                                                        });
    return {NARROWFLOAT_TARGET::load<U16>(run.codes + i / 2) ^ flip, zero,
            for_each_lane([&](std::size_t at) { return run.scale_of(at); }), i};
  }
};
#endif

bool dot_rows(const Matmul& product, Tile tile, float* workspace) {
  const BlockDecoder& decoder = *product.right.blocks;
  const auto try_with = [&]<class Source>(const Source& source) {
    return Source::can_read(product.right) && multiply_with(source, product, tile, workspace);
  };
  const BlockScheme& scheme = decoder.scheme;
  if (scheme.bits() == 8) {
    return decoder.flip != 0 && !scheme.has_zero_points
               ? try_with(Int8Source{})
               : try_with(OffsetByteSource{{}, decoder.flip, static_cast<float>(decoder.bias)});
  }
  if (scheme.has_zero_points) return try_with(NibbleSource<true>(decoder));
#if NARROWFLOAT_VECTOR_BYTES == 64
  if (try_with(NibbleSource<false, 4>(decoder))) return true;
#endif
  return scheme.element.is_signed && try_with(NibbleSource<false>(decoder));
}

bool serves(const BlockScheme& scheme) {
  return scheme.element.is_integer() && (scheme.bits() == 4 || scheme.bits() == 8);
}

}  // namespace

extern constexpr BlockLayout integers_layout{
    .serves = serves, .decode = decode_planes, .dot_rows = dot_rows};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
