// Shares the rows of a search for scales, or of error feedback, among threads.
#pragma once

#include "kernels/blocks/calibration.hpp"
#include "runtime/blocks/quantize.hpp"

namespace narrowfloat::runtime {

void try_scales(const ScaleTrial& trial, std::size_t rows);
void feed_errors(const Feedback& job, const BlockGrid& grid, ScaledRow first, float* values);

}  // namespace narrowfloat::runtime
