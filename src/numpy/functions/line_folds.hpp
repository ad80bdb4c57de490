// Reductions and scans of one line of elements, for what the kernels for floats do not take: truth
// values, narrow integers and complex numbers. Each returns null for a fold that it does not have.
#pragma once

#include "numpy/types/complex/type.hpp"
#include "runtime/reduce/reduce.hpp"

namespace narrowfloat::numpy {

struct Line {
  runtime::Operand terms;
  std::size_t n;  // not zero
};

// np.all if `wants_all`, or else np.any.
Owned fold_truths(const Line& line, bool wants_all);

// The line must be contiguous. The results have the dtypes that NumPy gives for bytes.
Owned fold_integers(const Line& line, Fold fold);
Owned scan_integers(const Line& line, Fold fold);

// Totals are kept in complex128. A `mean` is a sum that is divided at the end.
Owned fold_complex(const ComplexType& type, const Line& line, Fold fold, bool mean);
Owned scan_complex(const ComplexType& type, const Line& line, Fold fold);

}  // namespace narrowfloat::numpy
