// Finds the scale, and perhaps the offset, that give a group of weights the least squared error.
// Each lane has a group of its own, so no step sums across a vector.
#pragma once

#include "kernels/blocks/grids.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// A weight is its element times the scale, plus the offset.
struct Scaling {
  F32 scale, offset;

  NARROWFLOAT_INLINE void take_where(I32 is_better, Scaling other) {
    scale = is_better ? other.scale : scale, offset = is_better ? other.offset : offset;
  }
};

struct Groups {
  const F32 *values, *importance;  // one vector for each place in a group
  std::size_t length;
};

struct Extremes {
  F32 low, high;
  F32 furthest;  // the first value of the largest magnitude
  F32 spoiler;   // NaN if a value is not finite, and else zero
};

inline Extremes extremes_of(Groups groups) {
  Extremes found{groups.values[0], groups.values[0], groups.values[0], F32{}};
  F32 largest{};
  for (std::size_t j = 0; j < groups.length; ++j) {
    const F32 x = groups.values[j], size = lane_max(x, -x);
    found.low = lane_min(found.low, x), found.high = lane_max(found.high, x);
    found.furthest = size > largest ? x : found.furthest;
    largest = lane_max(largest, size), found.spoiler += x - x;
  }
  return found;
}

template <class Grid>
F32 squared_error(const Grid& grid, Groups groups, Scaling scaling) {
  const F32 factor = reciprocal_or_zero(scaling.scale), negated = -scaling.scale;
  F32 total{};
  for (std::size_t j = 0; j < groups.length; ++j) {
    const F32 x = groups.values[j] - scaling.offset;
    const F32 error = multiply_add(grid(x * factor), negated, x);
    total = multiply_add(error * groups.importance[j], error, total);
  }
  return total;
}

// Each trial takes the furthest value to some element, rounds, and solves for the best scale.
template <class Grid>
F32 search_scale(const Grid& grid, Groups groups, F32 furthest, std::span<const float> trials) {
  const F32 per_furthest = reciprocal_or_zero(furthest);
  F32 best{}, most_explained{};
  for (const float element : trials) {
    const F32 factor = per_furthest * element;
    F32 cross{}, squares{};
#pragma GCC unroll 4
    for (std::size_t j = 0; j < groups.length; ++j) {
      const F32 x = groups.values[j], q = grid(x * factor), weighted = q * groups.importance[j];
      cross = multiply_add(weighted, x, cross), squares = multiply_add(weighted, q, squares);
    }
    const F32 scale = cross / squares, explained = scale * cross;
    best = explained > most_explained ? scale : best;
    most_explained = lane_max(explained, most_explained);
  }
  return best;
}

// Likewise with an offset, which may not exceed `most_offset`. Each trial stretches the range of
// the values, about its middle, over the codes and a margin. The last two start from the best so
// far.
inline Scaling search_scale_and_offset(IntegerGrid grid, Groups groups, F32 low, F32 high,
                                       float most_offset) {
  constexpr int trials = 21;
  const float least_margin = -0.6f - grid.most / 16,
              margin_step = (1.4f - least_margin) / (trials - 1);
  F32 weight{}, sum{};
  for (std::size_t j = 0; j < groups.length; ++j) {
    weight += groups.importance[j];
    sum = multiply_add(groups.importance[j], groups.values[j] - low, sum);
  }
  // Offsets count from `low` until the end, which keeps the sums small.
  const F32 limit = most_offset - low;
  Scaling best{(high - low) / grid.most, F32{}};
  F32 most_explained{};
  for (int trial = -1; trial < trials + 2; ++trial) {
    const float margin = least_margin + static_cast<float>(trial) * margin_step;
    const F32 scale = (high - low) / (grid.most + margin);
    const Scaling start = trial >= 0 && trial < trials
                              ? Scaling{scale, scale * (margin * static_cast<float>(trial % 3) / 2)}
                              : best;
    const F32 factor = reciprocal_or_zero(start.scale), shift = -start.offset * factor;
    F32 codes{}, cross{}, squares{};
#pragma GCC unroll 4
    for (std::size_t j = 0; j < groups.length; ++j) {
      const F32 x = groups.values[j] - low, q = grid(multiply_add(x, factor, shift));
      const F32 weighted = q * groups.importance[j];
      codes += weighted;
      cross = multiply_add(weighted, x, cross), squares = multiply_add(weighted, q, squares);
    }
    const F32 spread = weight * squares - codes * codes;
    const F32 offset = lane_min((squares * sum - codes * cross) / spread, limit);
    const Scaling solved{(cross - offset * codes) / squares, offset};
    const F32 explained =
        solved.scale * (cross - offset * codes) + offset * (2 * sum - offset * weight);
    const I32 is_better = (explained > most_explained) & (spread > 0) & (solved.scale > 0);
    best.take_where(is_better, solved);
    most_explained = is_better ? explained : most_explained;
  }
  return {best.scale, best.offset + low};
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
