// Decoding and products for any interleaved layout, by way of its unpacked form.
#include "kernels/blocks/interleaved.hpp"

#include "kernels/blocks/interleaved_runs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

NARROWFLOAT_INLINE void unpack_scaled(const BlockScheme& scheme, const std::uint8_t* blocks,
                                      std::size_t count, Unpacked& to) {
  scheme.layout->unpack(scheme.codebook, blocks, count, to);
  if (scheme.tensor_scale == 1) return;
  for (std::size_t i = 0; i < count; i += 16) to.scales[i / 16] *= scheme.tensor_scale;
}

// Without a tensor scale, a code times its scale is exact, so each weight is rounded once at most.
template <bool has_offsets>
void expand(const Unpacked& unpacked, std::size_t count, float* values) {
  for (std::size_t i = 0; i < count; i += 16) {
    const Group codes = load<Group>(unpacked.codes + i);
    for (std::size_t v = 0; v < 16 / width; ++v) {
      const F32 scaled = group_to_floats(codes, v) * unpacked.scales[i / 16];
      store(values + i + v * width, has_offsets ? scaled + unpacked.offsets[i / 16] : scaled);
    }
  }
}

template <bool offset>
struct UnpackedSource : InterleavedRuns {
  static constexpr int vectors = 4;
  static constexpr auto order = lane_by_lane<4>;
  static constexpr float gain = 0x1p24f;
  static constexpr bool has_offsets = offset;
  using Stage = Unpacked;
  const BlockScheme* scheme;
  std::size_t span_bytes = scheme->row_bytes(span);

  NARROWFLOAT_INLINE void prepare(Row row, std::size_t first, std::size_t count, Stage& stage,
                                  std::ptrdiff_t ahead) const {
    const auto* const blocks = blocks_at(row, first / span * span_bytes, span_bytes, ahead);
    if (has_offsets && count < span) std::fill_n(stage.offsets, span / 16, 0.0f);
    unpack_scaled(*scheme, blocks, count, stage);
  }

  NARROWFLOAT_INLINE auto load(Row, std::size_t i, const Stage& stage) const {
    const U8 codes = NARROWFLOAT_TARGET::load<U8>(stage.codes + i % span);
    const float* const scales = stage.scales + i % span / 16;
    const F32 scale =
        byte_groups == 4
            ? permute(NARROWFLOAT_TARGET::load<F32>(scales), lane_indices<U32>() / 4)
            : spread<byte_groups>([&](std::size_t g) NARROWFLOAT_BODY { return scales[g]; });
    if constexpr (has_offsets) {
      return MaskedBytes<1, 127>{{as<U32>(codes)}, scale};
    } else {
      return SignedBytes<1>{{codes}, scale};
    }
  }
};

}  // namespace

const float* all_half_values() {
  static float values[1 << 16];
  [[maybe_unused]] static const bool is_filled = [] {
    for (std::uint32_t code = 0; code < 1 << 16; ++code)
      values[code] = read_half(reinterpret_cast<const std::uint8_t*>(&code));
    return true;
  }();
  return values;
}

Flags decode_unpacked(const BlockDecoder& decoder, const ScaledRow& row, const RowPart& whole) {
  const BlockLayout& layout = *decoder.scheme.layout;
  const std::size_t skipped = whole.first % layout.weights;
  const std::uint8_t* blocks = row.packed + whole.first / layout.weights * layout.bytes;
  const std::size_t step_bytes = Unpacked::most / layout.weights * layout.bytes;
  const std::size_t end = skipped + whole.count, size = whole.element.size();
  Flags flags = 0;
  for (std::size_t i = 0; i < end; i += Unpacked::most, blocks += step_bytes) {
    const std::size_t count = std::min(Unpacked::most, end - i), lead = i == 0 ? skipped : 0;
    char* const to = whole.values + (i + lead - skipped) * size;
    const bool is_direct = whole.element.kind == Element::float32 && lead == 0 && count % 16 == 0;
    Unpacked unpacked;
    alignas(64) float buffer[Unpacked::most];
    prefetch(blocks), prefetch(blocks + step_bytes / 2);
    unpack_scaled(decoder.scheme, blocks, count, unpacked);
    (layout.has_offsets
         ? expand<true>
         : expand<false>)(unpacked, count, is_direct ? reinterpret_cast<float*>(to) : buffer);
    if (!is_direct)
      flags |= convert({Element::float32, whole.element}, buffer + lead, to, count - lead);
  }
  return flags;
}

bool dot_unpacked(const Matmul& product, Tile tile, float* workspace) {
  const BlockScheme& scheme = product.right.blocks->scheme;
  if (!InterleavedRuns::can_read(product, 4 * width)) return false;
  return scheme.layout->has_offsets
             ? multiply_with(UnpackedSource<true>{{}, &scheme}, product, tile, workspace)
             : multiply_with(UnpackedSource<false>{{}, &scheme}, product, tile, workspace);
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
