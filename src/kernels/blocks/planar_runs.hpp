// How the sources (matmul/sources.hpp) of planar layouts find the scales of a run of weights.
#pragma once

#include <limits>

#include "kernels/cast/convert_and_copy.hpp"
#include "kernels/matmul/few_rows.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// The scales of a row are few, so memory is asked for those of the row that lies 32 further on.
NARROWFLOAT_INLINE void prefetch_scales(const Factor& weights, const std::uint8_t* scales,
                                        std::size_t bytes) {
  const std::size_t ahead = 32 * weights.blocks_in_a_row * weights.blocks->scheme.scale.size();
  for (std::size_t i = 0; i < bytes; i += 64)
    prefetch(scales + i, static_cast<std::ptrdiff_t>(ahead));
}

// The stored row that holds (line, depth), and that weight's place in it.
NARROWFLOAT_INLINE std::pair<ScaledRow, std::size_t> locate(const Factor& weights, std::size_t line,
                                                            std::size_t depth) {
  const bool along = weights.runs_along_depth();
  return {weights.scaled_row(along ? line : depth), along ? depth : line};
}

// For microscaling schemes, whose sources read each block's one-byte scale where it lies.
template <int bits, std::size_t block_length>
struct ByteScaledRuns : DenseRuns {
  struct Run : Row {
    const std::uint8_t* scales;
  };
  struct Room {
    std::uint8_t last_scales[4];
  };

  NARROWFLOAT_INLINE static Run run_at(const Factor& weights, std::size_t line, std::size_t depth,
                                       std::size_t length, Room&) {
    const auto [row, first] = locate(weights, line, depth);
    const Run run{{reinterpret_cast<char*>(row.packed) + first * bits / 8},
                  row.scales + first / block_length};
    prefetch_scales(weights, run.scales, length / block_length);
    return run;
  }
  // A chunk reads up to four scales, though the run may end with the first.
  static Run rest_of(Run run, std::size_t first, std::size_t length, Room& room) {
    for (std::size_t k = 0; k < 4; ++k)
      room.last_scales[k] =
          run.scales[std::min(first + k * block_length, length - 1) / block_length];
    return {run, room.last_scales};
  }
  static bool can_move_on(const Run&, const Factor& weights, std::size_t) {
    return weights.rows_in_a_block == 1;
  }
  NARROWFLOAT_INLINE static void move_on(Run& run, const Factor& weights, std::size_t lines,
                                         std::size_t length) {
    DenseRuns::move_on(run, weights, lines, length);
    run.scales += lines * weights.blocks_in_a_row;
    prefetch_scales(weights, run.scales, length / block_length);
  }
};

// The values of a microscaling scheme's scales, for a source that defers them. A scale that may
// make a weight infinite is NaN here, so that its sums are computed again from the weights
// themselves.
struct DeferredScales {
  float values[256];

  explicit DeferredScales(const BlockDecoder& decoder) {
    for (std::size_t code = 0; code < 256; ++code) {
      const float scale = decoder.scales[code];
      values[code] =
          std::abs(scale) > decoder.large_scale ? std::numeric_limits<float>::quiet_NaN() : scale;
    }
  }
};

template <int bits, std::size_t block_length>
struct DeferredByteScaledRuns : ByteScaledRuns<bits, block_length> {
  const DeferredScales* scales;

  static constexpr bool has_long_blocks = false;
  NARROWFLOAT_INLINE float scale_of(const auto& run, std::size_t i, std::size_t further = 0) const {
    return scales->values[run.scales[i / block_length + further]];
  }
};

// For any scales and zero points, which are first decoded to one float32 for every 2^shift weights.
template <int bits, std::size_t grain>
struct FloatScaledRuns : DenseRuns {
  struct Run : Row {
    const std::uint8_t* scales = nullptr;
    const float* zero_points = nullptr;
    int shift = 0;
    bool has_stored_scales = false;

    NARROWFLOAT_INLINE float scale_of(std::size_t i) const {
      return load<float>(scales + sizeof(float) * (i >> shift));
    }
  };
  struct Room {
    float scales[most_depth / grain], zero_points[most_depth / grain];
    float last_scales[2], last_zero_points[2];
  };

  NARROWFLOAT_INLINE static std::size_t scaled_alike(const Run& run) {
    return std::size_t{1} << run.shift;
  }
  NARROWFLOAT_INLINE static float scale_of(const Run& run, std::size_t i) {
    return run.scale_of(i);
  }
  // A source reads one scale for `grain` weights, which must not lie in two blocks.
  static bool can_read(const Factor& weights) {
    return weights.blocks_in_a_row == 1 || weights.blocks->scheme.length % grain == 0;
  }

  NARROWFLOAT_INLINE static Run run_at(const Factor& weights, std::size_t line, std::size_t depth,
                                       std::size_t length, Room& room) {
    const auto [scaled, first] = locate(weights, line, depth);
    Run run{{reinterpret_cast<char*>(scaled.packed) + first * bits / 8}};
    const BlockDecoder& decoder = *weights.blocks;
    const BlockScheme& scheme = decoder.scheme;
    run.scales = reinterpret_cast<std::uint8_t*>(room.scales);
    if (scheme.has_zero_points) run.zero_points = room.zero_points;
    if (weights.blocks_in_a_row == 1) {
      run.shift = 32;
      if (!scheme.scale.codec) run.scales = scaled.scales, run.has_stored_scales = true;
      room.scales[0] = decoder.scale_of(scaled, 0);
      room.zero_points[0] = decoder.zero_point_of(scaled, 0);
      return run;
    }
    run.shift = std::countr_zero(first | scheme.length);
    const std::size_t each = std::size_t{1} << run.shift, count = (length + each - 1) >> run.shift;
    if (each != scheme.length) {
      for (std::size_t k = 0; k < count; ++k) {
        const std::size_t block = (first + k * each) / scheme.length;
        room.scales[k] = decoder.scale_of(scaled, block);
        room.zero_points[k] = decoder.zero_point_of(scaled, block);
      }
      return run;
    }
    const std::size_t block = first >> run.shift;
    const std::uint8_t* const stored = scaled.scales + block * scheme.scale.size();
    prefetch_scales(weights, stored, count * scheme.scale.size());
    if (scheme.scale.codec == nullptr) {
      run.scales = stored, run.has_stored_scales = true;
    } else if (decoder.scales_are_bfloat16) {
      for (std::size_t k = 0; k < count; ++k)
        room.scales[k] =
            std::bit_cast<float>(std::uint32_t{load<std::uint16_t>(stored + 2 * k)} << 16);
    } else if (scheme.has_wide_scales()) {
      convert({scheme.scale, Element::float32}, stored, room.scales, count);
    } else {
      for (std::size_t k = 0; k < count; ++k) room.scales[k] = decoder.scales[stored[k]];
    }
    if (!scheme.has_zero_points) return run;
    const int half = scheme.element.is_signed ? 128 : 0;
    for (std::size_t k = 0; k < count; ++k)
      room.zero_points[k] = static_cast<float>((scaled.zero_points[block + k] ^ half) - half);
    return run;
  }
  // A chunk reads up to two scales, though the run may end with the first.
  static Run rest_of(Run run, std::size_t first, std::size_t length, Room& room) {
    for (std::size_t k = 0; k < 2; ++k) {
      const std::size_t i = std::min(first + k * grain, length - 1);
      room.last_scales[k] = run.scale_of(i);
      room.last_zero_points[k] = run.zero_points ? run.zero_points[i >> run.shift] : 0;
    }
    return {run, reinterpret_cast<std::uint8_t*>(room.last_scales), room.last_zero_points,
            std::countr_zero(grain)};
  }
  NARROWFLOAT_INLINE static bool can_move_on(const Run& run, const Factor& weights,
                                             std::size_t line) {
    const std::size_t rows = weights.rows_in_a_block;
    return run.has_stored_scales && !run.zero_points &&
           (rows == 1 || (line - 4) % rows + 8 <= rows);
  }
  NARROWFLOAT_INLINE static void move_on(Run& run, const Factor& weights, std::size_t lines,
                                         std::size_t length) {
    DenseRuns::move_on(run, weights, lines, length);
    if (weights.rows_in_a_block != 1) return;
    run.scales += lines * weights.blocks_in_a_row * sizeof(float);
    prefetch_scales(weights, run.scales, sizeof(float) * (length >> run.shift));
  }
  NARROWFLOAT_INLINE static void share(Run& run, const Run& neighbour) {
    run.shift = neighbour.shift;
  }
};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET
