// Reductions and scans that get the whole array, in place of NumPy's.
//
// They take the common calls: a plain array of one of our floats in native byte order, with a
// result that can be written as it lies. For any other, and for any that NumPy would refuse, they
// return NotImplemented.
#pragma once

#include "numpy/functions/arguments.hpp"
#include "runtime/reduce/reduce.hpp"

namespace narrowfloat::numpy {

// With the arguments of the ufunc's methods, after the ufunc itself.
Replacement try_reduce, try_accumulate;

struct StatisticCall {
  runtime::Statistic statistic;
  PyObject* ufunc;  // for a fold
  PyObject *array, *axis, *dtype, *out;
  bool keepdims = false, skips_nan = false, scans = false;
  double lost_degrees = 0;
  PyObject* initial = nullptr;
};

// Returns a new reference, or throws PythonError.
PyObject* compute(const StatisticCall& call);

// Whether those know the ufunc, and it computes rather than chooses.
bool rounds_its_totals(PyObject* ufunc);

}  // namespace narrowfloat::numpy
