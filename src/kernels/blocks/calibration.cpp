#include "kernels/blocks/calibration.hpp"

#include "kernels/blocks/grids.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

constexpr std::size_t width = lanes<float>, tile = Feedback::tile;

void try_scales(const ScaleTrial& trial, std::size_t row) {
  const std::size_t n = trial.columns, length = trial.scheme.length;
  const float *const values = trial.values + row * n, *const importance = trial.importance;
  with_grid(trial.scheme, [&](const auto grid) {
    for (std::size_t i = 0, block = row * divide_up(n, length); i < n; ++block) {
      const F32 factor = splat<F32>(1 / trial.scales[block]),
                zero = splat<F32>(trial.zero_points[block]);
      const auto squares_at = [&](std::size_t at) NARROWFLOAT_BODY {
        const F32 x = multiply_add(load<F32>(values + at), factor, zero), error = x - grid(x);
        return error * error * load<F32>(importance + at);
      };
      const std::size_t end = lane_min(i + length, n);
      F32 total{};
      for (; i + width <= end; i += width) total += squares_at(i);
      if (i < end) total += lane_indices<I32>() < static_cast<int>(end - i) ? squares_at(i) : F32{};
      trial.errors[block] = fold_lanes(total, [](auto a, auto b) { return a + b; });
      i = end;
    }
  });
}

// Each row has a lane, as in all the workspace.
void read_scalings(const Feedback& job, std::span<const ScaledRow> rows, float* scales,
                   float* offsets) {
  const BlockScheme& scheme = job.decoder.scheme;
  const std::size_t count = divide_up(job.columns, job.scale_length());
  for (std::size_t r = 0; r < tile; ++r) {
    const ScaledRow& row = rows[lane_min(r, rows.size() - 1)];
    Unpacked unpacked{};
    for (std::size_t b = 0; b < count; ++b) {
      float &scale = scales[b * tile + r], &offset = offsets[b * tile + r];
      if (!scheme.layout->bytes) {
        scale = job.decoder.scale_of(row, b), offset = -job.decoder.zero_point_of(row, b) * scale;
        continue;
      }
      if (16 * b % Unpacked::most == 0) {
        scheme.layout->unpack(scheme.codebook, row.packed + scheme.row_bytes(16 * b),
                              lane_min(Unpacked::most, job.columns - 16 * b), unpacked);
      }
      scale = unpacked.scales[b % 16], offset = unpacked.offsets[b % 16];
    }
  }
}

// A few columns of a few vectors of rows fit the registers.
constexpr std::size_t columns_at_once = 4, vectors = 3;
using Sums = F32[columns_at_once][vectors];

// The shares of the errors of all the columns before `first`.
void sum_earlier_errors(const float* const* shares, std::size_t first, const float* errors,
                        Sums& to) {
  Sums sums = {};
  for (std::size_t j = 0; j < first; ++j) {
    NARROWFLOAT_UNROLL
    for (std::size_t n = 0; n < columns_at_once * vectors; ++n) {
      const std::size_t k = n / vectors, v = n % vectors;
      sums[k][v] = multiply_add(splat<F32>(shares[k][j]),
                                load<F32>(errors + (j * vectors + v) * width), sums[k][v]);
    }
  }
  NARROWFLOAT_UNROLL
  for (std::size_t n = 0; n < columns_at_once * vectors; ++n)
    to[n / vectors][n % vectors] = sums[n / vectors][n % vectors];
}

template <class Grid>
void feed_errors_with(const Grid& grid, const Feedback& job, std::span<const ScaledRow> rows,
                      float* values, float* workspace) {
  constexpr std::size_t strip = vectors * width;
  const std::size_t n = job.columns, length = job.scale_length();
  float *const scales = workspace + n * tile, *const offsets = scales + divide_up(n, length) * tile;
  read_scalings(job, rows, scales, offsets);
  for (std::size_t first = 0; first < n; first += columns_at_once) {
    if (first % 1024 == 0) job.checkpoint();
    const float* shares[columns_at_once];
    for (std::size_t k = 0; k < columns_at_once; ++k)
      shares[k] = job.shares + lane_min(first + k, n - 1) * n;
    for (std::size_t top = 0; top < rows.size(); top += strip) {
      float* const errors = workspace + top * n;
      const std::size_t height = lane_min(strip, rows.size() - top);
      Sums sums;
      sum_earlier_errors(shares, first, errors, sums);
      for (std::size_t k = 0; k < columns_at_once && first + k < n; ++k) {
        const auto column = static_cast<std::size_t>(job.order[first + k]);
        float gathered[strip] = {};
        for (std::size_t r = 0; r < height; ++r) gathered[r] = values[(top + r) * n + column];
        for (std::size_t v = 0; v < vectors; ++v) {
          const std::size_t at = column / length * tile + top + v * width;
          const F32 scale = load<F32>(scales + at), offset = load<F32>(offsets + at);
          const F32 x = load<F32>(gathered + v * width);
          const F32 rounded = grid((x + sums[k][v] - offset) / scale) * scale + offset;
          // A value that is not finite stays as it is, and passes nothing on.
          const I32 is_finite = (x - rounded) * 0 == 0;
          const F32 error = is_finite ? x - rounded : F32{};
          store(gathered + v * width, is_finite ? rounded : x);
          store(errors + (first + k) * strip + v * width, error);
          for (std::size_t later = k + 1; later < columns_at_once; ++later)
            sums[later][v] =
                multiply_add(splat<F32>(shares[later][first + k]), error, sums[later][v]);
        }
        for (std::size_t r = 0; r < height; ++r) values[(top + r) * n + column] = gathered[r];
      }
    }
  }
}

void feed_errors(const Feedback& job, std::span<const ScaledRow> rows, float* values,
                 float* workspace) {
  with_grid(job.decoder.scheme,
            [&](const auto& grid) { feed_errors_with(grid, job, rows, values, workspace); });
}

constexpr CalibrationKernels calibration_kernels{try_scales, feed_errors};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(CalibrationKernels, NARROWFLOAT_TARGET::calibration_kernels);
}
