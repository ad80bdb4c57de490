// Reductions and scans of whole arrays, on any axes and strides. Totals are carried in float64 and
// rounded once. Memory use does not grow with the array, and threads change no result.
#pragma once

#include <optional>

#include "kernels/reduce/interface.hpp"
#include "runtime/elementwise/definition.hpp"
#include "runtime/memory/dimensions.hpp"

namespace narrowfloat::runtime {

enum class Statistic { fold, mean, variance, deviation, norm, sum_of_magnitudes };

struct Reduction {
  char* terms = nullptr;
  Element term_element = Element::boolean;  // narrow
  char* out = nullptr;
  Element out_element = Element::boolean;  // narrow, float32 or float64
  Dimensions kept, reduced;                // a scan has one reduced axis

  Statistic statistic = Statistic::fold;
  const Operation* operation = nullptr;  // of a fold; it has two narrow inputs and one output
  std::optional<double> initial;         // a fold of no terms must have one
  bool skips_nan = false;
  double lost_degrees = 0;  // of freedom, for a variance
};

// A flag of our own, returned with the IEEE flags: a mean or a variance had too few terms.
inline constexpr Flags too_few_terms = 1 << 8;

// Both functions may reorder the reduction's dimensions.
Flags reduce(Reduction& reduction);
Flags scan(Reduction& reduction);

// The index of the first maximum or minimum, or of the first NaN if the fold propagates them.
std::size_t find_extreme(Fold fold, const Operand& terms, std::size_t n);

}  // namespace narrowfloat::runtime
