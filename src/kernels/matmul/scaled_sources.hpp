// Sources (sources.hpp) for block-scaled weights.
#pragma once

#include "kernels/cast/convert_and_copy.hpp"
#include "kernels/matmul/sources.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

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

// Tuned blocks of 4-bit floats.
template <std::size_t block_length>
struct NibbleSource {
  static constexpr int bits = 4, vectors = 2;
  // Where each vector is a block of its own, its lanes take from the two halves in turn.
  static constexpr bool splits = step <= block_length, zips_halves = !splits;
  static constexpr std::size_t tuned_length = block_length;
  const ScaledNibbles* nibbles;

  NARROWFLOAT_INLINE std::array<F32, 2> load(Row row, std::size_t i) const {
    const auto table_of = [&](std::size_t block) NARROWFLOAT_BODY {
      return FloatTable(nibbles->values[row.scales[i / block_length + block]], 1);
    };
    if constexpr (splits) {
      const U32 bytes = load_bytes_wide(row.codes + i / 2);
      const FloatTable table = table_of(0);
      return {table(bytes), table(bytes >> 4)};
    } else {
      const auto values_of = [&](std::size_t block) NARROWFLOAT_BODY {
        const auto codes = NARROWFLOAT_TARGET::load<std::uint64_t>(row.codes + i / 2 + 8 * block);
        return table_of(block)(as<U32>(splat<U64>(codes)) >> (lane_indices<U32>() / 2 * 4));
      };
      return {values_of(0), values_of(1)};
    }
  }
};

// Tuned blocks of 32 one-byte floats.
struct TunedByteSource {
  static constexpr int bits = 8, vectors = 4;
  static constexpr bool splits = true;
  static constexpr std::size_t tuned_length = 32;
  ByteSource elements;
  const BlockDecoder* decoder;

  NARROWFLOAT_INLINE std::array<F32, 4> load(Row row, std::size_t i) const {
    const auto values = elements.load(row, i);
    const float first = decoder->scales[row.scales[i / 32]],
                second = decoder->scales[row.scales[(i + step) / 32]];
    return {values[0] * first, values[1] * first, values[2] * second, values[3] * second};
  }
};

// The sources below take any scales, decoded beforehand. No chunk of theirs lies in two blocks.
struct ReadsFloatScales {
  NARROWFLOAT_INLINE static float scale_of(Row row, std::size_t i) {
    return load<float>(row.scales + sizeof(float) * (i >> row.shift));
  }
};

struct ScaledByteSource : ReadsFloatScales {
  static constexpr int bits = 8, vectors = 4;
  static constexpr bool splits = true;
  ByteSource elements;

  NARROWFLOAT_INLINE std::array<F32, 4> load(Row row, std::size_t i) const {
    const auto values = elements.load(row, i);
    const float scale = scale_of(row, i);
    return {values[0] * scale, values[1] * scale, values[2] * scale, values[3] * scale};
  }
};

template <int integer_bits, int vector_count, bool has_zero_points>
struct IntegerSource : ReadsFloatScales {
  static constexpr int bits = integer_bits, vectors = vector_count;
  static constexpr bool splits = bits == 4;
  std::uint32_t flip;
  float bias;

  explicit IntegerSource(const BlockDecoder& decoder) : flip(decoder.flip), bias(decoder.bias) {}

  NARROWFLOAT_INLINE std::array<F32, vectors> load(Row row, std::size_t i) const {
    const float scale = scale_of(row, i);
    const auto value_of = [&](U32 codes) NARROWFLOAT_BODY {
      const F32 element = __builtin_convertvector(as<I32>(codes ^ flip), F32) - bias;
      return (has_zero_points ? element - row.zero_points[i >> row.shift] : element) * scale;
    };
    std::array<F32, vectors> values;
    NARROWFLOAT_UNROLL
    for (std::size_t v = 0; v < vectors; v += 8 / bits) {
      const U32 bytes = load_bytes_wide(row.codes + (i + v * lanes<float>)*bits / 8);
      if constexpr (bits == 8) {
        values[v] = value_of(bytes);
      } else if constexpr (lanes<float> == 16) {
        const F32 all = value_of(lane_indices<U32>());
        const FloatTable table(reinterpret_cast<const float*>(&all), 1);
        values[v] = table(bytes), values[v + 1] = table(bytes >> 4);
      } else {
        values[v] = value_of(bytes & 15), values[v + 1] = value_of(bytes >> 4);
      }
    }
    return values;
  }
};

// Those of the run that lies 32 rows on.
NARROWFLOAT_INLINE void prefetch_scales(const Factor& weights, const std::uint8_t* scales,
                                        std::size_t bytes) {
  const std::size_t ahead = 32 * weights.blocks_in_a_row * weights.blocks->scheme.scale.size();
  for (std::size_t i = 0; i < bytes; i += 64)
    prefetch(scales + i, static_cast<std::ptrdiff_t>(ahead));
}

// Room for the decoded scales and zero points of one run.
template <std::size_t most>
struct FloatScales {
  float scales[most], zero_points[most];
};

// Sets the row's scales, for `length` weights from the one at `first`.
template <std::size_t most>
NARROWFLOAT_INLINE void decode_scales(const Factor& weights, const ScaledRow& scaled,
                                      std::size_t first, std::size_t length, Row& row,
                                      FloatScales<most>& room) {
  const BlockDecoder& decoder = *weights.blocks;
  const BlockScheme& scheme = decoder.scheme;
  row.scales = reinterpret_cast<std::uint8_t*>(room.scales);
  row.zero_points = room.zero_points;
  if (weights.blocks_in_a_row == 1) {
    row.shift = 32;
    room.scales[0] = decoder.scale_of(scaled, 0);
    room.zero_points[0] = decoder.zero_point_of(scaled, 0);
    return;
  }
  row.shift = std::countr_zero(first | scheme.length);
  const std::size_t each = std::size_t{1} << row.shift, count = (length + each - 1) >> row.shift;
  if (each != scheme.length) {
    for (std::size_t k = 0; k < count; ++k) {
      const std::size_t block = (first + k * each) / scheme.length;
      room.scales[k] = decoder.scale_of(scaled, block);
      room.zero_points[k] = decoder.zero_point_of(scaled, block);
    }
    return;
  }
  const std::size_t block = first >> row.shift;
  const std::uint8_t* const stored = scaled.scales + block * scheme.scale.size();
  prefetch_scales(weights, stored, count * scheme.scale.size());
  if (scheme.scale.codec == nullptr) {
    row.scales = stored;
  } else if (decoder.scales_are_bfloat16) {
    for (std::size_t k = 0; k < count; ++k)
      room.scales[k] =
          std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(stored + 2 * k)} << 16);
  } else if (scheme.has_wide_scales()) {
    convert({scheme.scale, Element::float32}, stored, room.scales, count);
  } else {
    for (std::size_t k = 0; k < count; ++k) room.scales[k] = decoder.scales[stored[k]];
  }
  if (!scheme.has_zero_points) return;
  const int half = scheme.element.is_signed ? 128 : 0;
  for (std::size_t k = 0; k < count; ++k)
    room.zero_points[k] = static_cast<float>((scaled.zero_points[block + k] ^ half) - half);
}

// The run of `length` weights at (line, depth).
template <class Source, std::size_t most>
NARROWFLOAT_INLINE Row row_of(const Factor& weights, std::size_t line, std::size_t depth,
                              std::size_t length, FloatScales<most>& room) {
  if (weights.blocks == nullptr) return {address_of(weights, line, depth)};
  const bool along = weights.runs_along_depth();
  const std::size_t first = along ? depth : line;
  const ScaledRow scaled = weights.scaled_row(along ? line : depth);
  Row row{reinterpret_cast<char*>(scaled.packed) + first * Source::bits / 8};
  if constexpr (std::is_base_of_v<ReadsFloatScales, Source>) {
    decode_scales(weights, scaled, first, length, row, room);
  } else if constexpr (requires { Source::tuned_length; }) {
    row.scales = scaled.scales + first / Source::tuned_length;
    prefetch_scales(weights, row.scales, length / Source::tuned_length);
  }
  return row;
}

// Calls `visit` with the source for these weights, and says whether there is one.
template <class Visit>
bool with_scaled_source(const Factor& weights, Visit visit) {
  const BlockDecoder& decoder = *weights.blocks;
  const BlockScheme& scheme = decoder.scheme;
  const Codec* const codec = scheme.element.codec;
  const auto visit_if_chunks_fit = [&]<class Source>(const Source& source) {
    const bool fit = weights.blocks_in_a_row == 1 || scheme.length % chunk<Source> == 0;
    return fit && (visit(source), true);
  };
  if (codec == nullptr) {
    if (scheme.bits() == 8)
      return !scheme.has_zero_points && visit_if_chunks_fit(IntegerSource<8, 2, false>(decoder));
    if (scheme.bits() != 4) return false;
    if (scheme.has_zero_points) return visit_if_chunks_fit(IntegerSource<4, 2, true>(decoder));
    return visit_if_chunks_fit(IntegerSource<4, 4, false>(decoder)) ||
           visit_if_chunks_fit(IntegerSource<4, 2, false>(decoder));
  }
#ifdef NARROWFLOAT_HAS_FAST_BYTE_TABLE
  if (scheme.bits() == 8 && fits_bfloat16(*codec)) {
    if (scheme.is_microscaling() && scheme.length == 32)
      return visit(TunedByteSource{ByteSource(*codec), &decoder}), true;
    return visit_if_chunks_fit(ScaledByteSource{{}, ByteSource(*codec)});
  }
#endif
  // Some tables of 16 floats hold only the positive half.
  if (!scheme.is_microscaling() || !codec->format.reads_like(format_named("float4_e2m1fn")))
    return false;
  const ScaledNibbles nibbles(decoder);
  scheme.length == 16 ? visit(NibbleSource<16>{&nibbles}) : visit(NibbleSource<32>{&nibbles});
  return true;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
