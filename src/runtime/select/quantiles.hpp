// Medians and quantiles along any axes, worked out in float64 and rounded once.
#pragma once

#include "runtime/memory/strided.hpp"
#include "runtime/select/quantile_methods.hpp"
#include "runtime/select/samples.hpp"

namespace narrowfloat::runtime {

struct Quantiles {
  std::span<const double> fractions;
  QuantileMethod method;
  bool skip_nans;
};

// `out` has a row for each fraction, and a column for each sample.
Flags find_quantiles(const Samples& samples, const Quantiles& wanted, const Operand& out);

}  // namespace narrowfloat::runtime
