// Planes of 4-bit floats in short blocks with one-byte scales: MXFP4 and NVFP4.
#include "kernels/blocks/planar_runs.hpp"
#include "kernels/blocks/runs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// The values of the 4-bit codes under each scale, so that decoding needs no multiplication.
struct ScaledNibbles {
  alignas(64) float values[256][16];

  explicit ScaledNibbles(const BlockDecoder& decoder) {
    for (std::size_t scale = 0; scale < 256; ++scale) {
      for (std::size_t i = 0; i < 16; i += lanes<float>)
        store(values[scale] + i, load<F32>(decoder.nibbles + i) * decoder.scales[scale]);
    }
  }
};

// The entries that the low four bits of each lane choose. Eight lanes hold only the positive half.
NARROWFLOAT_INLINE F32 look_up(const float* entries, U32 codes) {
  if constexpr (width == 16) return permute(load<F32>(entries), codes);
  if constexpr (width == 8)
    return as<F32>(as<U32>(permute(load<F32>(entries), codes)) ^ (codes >> 3 << 31));
  const U32 i = codes & 15;
  return F32{entries[i[0]], entries[i[1]], entries[i[2]], entries[i[3]]};
}

// The lanes of each vector take elements from its two halves in turn.
struct HalvesInTurn {
  static Floats arrange(Floats x) {
    return shuffle(x, [](std::size_t i) { return i % 2 * (width / 2) + i / 2; });
  }
  static Floats restore(Floats x) {
    return shuffle(x, [](std::size_t i) { return i % (width / 2) * 2 + 2 * i / width; });
  }

  template <class From>
  NARROWFLOAT_INLINE static Floats shuffle(Floats x, From) {
    return [&]<std::size_t... i>(std::index_sequence<i...>) NARROWFLOAT_BODY {
      return Floats{__builtin_shufflevector(x.low, x.low, From{}(i)...),
                    __builtin_shufflevector(x.high, x.high, From{}(i)...)};
    }(std::make_index_sequence<width>{});
  }
};

template <std::size_t block_length>
struct NibbleSource : ByteScaledRuns<4, block_length> {
  static constexpr int bits = 4, vectors = 2;
  static constexpr bool has_one_scale = step <= block_length;  // or else one for each vector
  using Order = std::conditional_t<has_one_scale, EvenThenOdd, HalvesInTurn>;
  const ScaledNibbles* nibbles;

  NARROWFLOAT_INLINE std::array<F32, 2> load(auto run, std::size_t i) const {
    const auto table_of = [&](std::size_t block) NARROWFLOAT_BODY {
      return nibbles->values[run.scales[i / block_length + block]];
    };
    if constexpr (has_one_scale) {
      const U32 bytes = load_bytes_wide(run.codes + i / 2);
      return {look_up(table_of(0), bytes), look_up(table_of(0), bytes >> 4)};
    } else {
      const auto values_of = [&](std::size_t block) NARROWFLOAT_BODY {
        const auto codes = NARROWFLOAT_TARGET::load<std::uint64_t>(run.codes + i / 2 + 8 * block);
        return look_up(table_of(block),
                       as<U32>(splat<U64>(codes)) >> (lane_indices<U32>() / 2 * 4));
      };
      return {values_of(0), values_of(1)};
    }
  }
};

bool dot_rows(const Matmul& product, Tile tile, float* workspace) {
  const BlockDecoder& decoder = *product.right.blocks;
  const ScaledNibbles nibbles(decoder);
  return decoder.scheme.length == 16
             ? multiply_with(NibbleSource<16>{{}, &nibbles}, product, tile, workspace)
             : multiply_with(NibbleSource<32>{{}, &nibbles}, product, tile, workspace);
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
