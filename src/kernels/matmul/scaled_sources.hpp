// Sources (sources.hpp) for block-scaled weights.
#pragma once

#include "kernels/matmul/sources.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// Tuned blocks of 4-bit floats.
template <std::size_t block_length>
struct NibbleSource {
  static constexpr int bits = 4, vectors = 2;
  static constexpr bool splits = true;
  static constexpr std::size_t tuned_length = block_length;
  const BlockDecoder* decoder;

  NARROWFLOAT_INLINE std::array<F32, 2> load(Row row, std::size_t i) const {
    const U32 bytes = load_bytes_wide(row.codes + i / 2);
    const std::uint8_t* scale = row.scales + i / block_length;
    if constexpr (step <= block_length) {
      const FloatTable table(decoder->nibbles, decoder->scales[*scale]);
      return {table(bytes), table(bytes >> 4)};
    } else {
      const FloatTable table(decoder->nibbles, 1);
      const F32 factors = lane_indices<I32>() < int{block_length / 2}
                              ? splat<F32>(decoder->scales[scale[0]])
                              : splat<F32>(decoder->scales[scale[1]]);
      return {table(bytes) * factors, table(bytes >> 4) * factors};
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
struct ReadsScalings {};

struct ScaledByteSource : ReadsScalings {
  static constexpr int bits = 8, vectors = 4;
  static constexpr bool splits = true;
  ByteSource elements;

  NARROWFLOAT_INLINE std::array<F32, 4> load(Row row, std::size_t i) const {
    const auto values = elements.load(row, i);
    const float scale = row.scalings[i >> row.shift].scale;
    return {values[0] * scale, values[1] * scale, values[2] * scale, values[3] * scale};
  }
};

template <int integer_bits, int vector_count = 2>
struct IntegerSource : ReadsScalings {
  static constexpr int bits = integer_bits, vectors = vector_count;
  static constexpr bool splits = bits == 4;
  std::uint32_t flip;
  float bias;

  explicit IntegerSource(const BlockDecoder& decoder) : flip(decoder.flip), bias(decoder.bias) {}

  NARROWFLOAT_INLINE std::array<F32, vectors> load(Row row, std::size_t i) const {
    const Scaling scaling = row.scalings[i >> row.shift];
    const auto to_float = [&](U32 codes) NARROWFLOAT_BODY {
      return __builtin_convertvector(as<I32>(codes ^ flip), F32) - bias;
    };
    const auto value_of = [&](U32 codes) NARROWFLOAT_BODY {
      return (to_float(codes) - scaling.zero_point) * scaling.scale;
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

// The run of `length` weights at (line, depth). `scalings` has room for one for each chunk.
template <class Source>
NARROWFLOAT_INLINE Row row_of(const Factor& weights, std::size_t line, std::size_t depth,
                              std::size_t length, Scaling* scalings) {
  if (weights.blocks == nullptr) return {address_of(weights, line, depth)};
  const bool along = weights.runs_along_depth();
  const std::size_t first = along ? depth : line;
  const ScaledRow scaled = weights.scaled_row(along ? line : depth);
  Row row{reinterpret_cast<char*>(scaled.packed) + first * Source::bits / 8};
  if constexpr (std::is_base_of_v<ReadsScalings, Source>) {
    const BlockDecoder& decoder = *weights.blocks;
    const std::size_t block_length = decoder.scheme.length;
    const bool is_one_block = weights.blocks_in_a_row == 1;
    row.scalings = scalings;
    row.shift = is_one_block ? 32 : std::countr_zero(first | block_length);
    const std::size_t each = std::size_t{1} << row.shift;
    std::size_t block = is_one_block ? 0 : first / block_length;
    for (std::size_t at = first; at < first + length; at += each) {
      block += at == (block + 1) * block_length;
      *scalings++ = {decoder.scale_of(scaled, block), decoder.zero_point_of(scaled, block)};
    }
  } else if constexpr (requires { Source::tuned_length; }) {
    row.scales = scaled.scales + first / Source::tuned_length;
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
    if (scheme.bits() == 8) return visit_if_chunks_fit(IntegerSource<8>(decoder));
    return scheme.bits() == 4 && (visit_if_chunks_fit(IntegerSource<4, 4>(decoder)) ||
                                  visit_if_chunks_fit(IntegerSource<4>(decoder)));
  }
#ifdef NARROWFLOAT_HAS_FAST_BYTE_TABLE
  if (scheme.bits() == 8 && fits_bfloat16(*codec)) {
    if (scheme.is_tuned() && scheme.length == 32)
      return visit(TunedByteSource{ByteSource(*codec), &decoder}), true;
    return visit_if_chunks_fit(ScaledByteSource{{}, ByteSource(*codec)});
  }
#endif
  // Some tables of 16 floats hold only the positive half.
  if (!scheme.is_tuned() || !codec->format.reads_like(format_named("float4_e2m1fn"))) return false;
  scheme.length == 16 ? visit(NibbleSource<16>{&decoder}) : visit(NibbleSource<32>{&decoder});
  return true;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
