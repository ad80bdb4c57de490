// Kernels for quantising with less error: what a scale would cost, and error feedback.
#pragma once

#include "kernels/blocks/interface.hpp"

namespace narrowfloat {

// Some rows of a planar scheme, each with a trial scale and zero point for each of its blocks.
struct ScaleTrial {
  const BlockScheme& scheme;
  const float *values, *importance;  // both may be read 16 floats past their ends
  const float *scales, *zero_points;
  float* errors;  // the squared errors of the elements, before they are scaled
  std::size_t columns;
};

// Rounds the columns one at a time, each after adding a share of every earlier column's error.
struct Feedback {
  // Rows are taken this many at a time.
  static constexpr std::size_t tile = 48;

  const BlockDecoder& decoder;
  const std::int64_t* order;  // of the columns
  // A square matrix, by places in that order. Row k has the shares of the errors before k.
  const float* shares;
  std::size_t columns;
  void (*checkpoint)();

  constexpr std::size_t scale_length() const {
    return decoder.scheme.layout->bytes ? 16 : decoder.scheme.length;
  }
  constexpr std::size_t workspace_floats() const {
    return tile * (columns + 2 * divide_up(columns, scale_length()));
  }
};

struct CalibrationKernels {
  void (*try_scales)(const ScaleTrial&, std::size_t row);
  // Replaces the values of up to a tile of rows with what they are quantised to.
  void (*feed_errors)(const Feedback&, std::span<const ScaledRow> rows, float* values,
                      float* workspace);

  template <Isa>
  static const CalibrationKernels& built_for();
};

}  // namespace narrowfloat
