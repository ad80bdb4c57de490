// The dtypes of results that may outgrow their inputs. The Python package asks here too.
#pragma once

#include "numpy/api.hpp"

namespace narrowfloat::numpy {

// Of a sum, a mean and the like, of narrow floats or complex numbers. Only bfloat16 has the range
// to keep its own dtype.
DType* statistic_dtype(DType* terms);

// Of a sum of products, which would overflow eight bits at once. `common` is what the factors
// promote to.
DType* product_dtype(DType* common);

}  // namespace narrowfloat::numpy
