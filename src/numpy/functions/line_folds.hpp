// Reductions and scans of a single line of elements that the kernels for floats do not take.
// Each gives null for a call that it leaves to the general rule.
#pragma once

#include "numpy/types/complex/type.hpp"
#include "runtime/reduce/reduce.hpp"

namespace narrowfloat::numpy {

struct Line {
  runtime::Operand terms;
  std::size_t n;  // not zero
};

// np.any for `logical_or`, and np.all for `logical_and`.
Owned fold_truths(const Line& line, bool wants_all);

// Totals are kept in complex128. A `mean` is a sum that is divided at the end.
Owned fold_complex(const ComplexType& type, const Line& line, Fold fold, bool mean);
Owned scan_complex(const ComplexType& type, const Line& line, Fold fold);

}  // namespace narrowfloat::numpy
