#include "runtime/blocks/calibration.hpp"

#include <algorithm>
#include <memory>

#include "runtime/processor/dispatch.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::runtime {

void try_scales(const ScaleTrial& trial, std::size_t rows) {
  const std::size_t threads = threads_worth(0.3 * static_cast<double>(rows * trial.columns));
  parallel_for(threads, threads, [&](std::size_t share) {
    for (std::size_t row = share * rows / threads; row < (share + 1) * rows / threads; ++row)
      kernels<CalibrationKernels>().try_scales(trial, row);
    return Flags{0};
  });
}

void feed_errors(const Feedback& job, const BlockGrid& grid, ScaledRow first, float* values) {
  const std::size_t rows = grid.rows(), n = job.columns;
  const double nanoseconds = static_cast<double>(rows * n) * (3 + 0.01 * static_cast<double>(n));
  parallel_for(divide_up(rows, Feedback::tile), threads_worth(nanoseconds), [&](std::size_t i) {
    const std::size_t top = i * Feedback::tile, count = std::min(Feedback::tile, rows - top);
    ScaledRow tile[Feedback::tile];
    for (std::size_t r = 0; r < count; ++r)
      tile[r] = grid.scaled_row(job.decoder.scheme, first, top + r);
    const auto workspace = std::make_unique_for_overwrite<float[]>(job.workspace_floats());
    kernels<CalibrationKernels>().feed_errors(job, {tile, count}, values + top * n,
                                              workspace.get());
    return Flags{0};
  });
}

}  // namespace narrowfloat::runtime
