// Reductions and scans that get the whole array, in place of NumPy's.
//
// They take the common calls: a plain array of ours, and no `out` that needs a cast or a buffer.
// For any other call, and for any that NumPy would refuse, they return NotImplemented.
#pragma once

#include "numpy/functions/arguments.hpp"
#include "runtime/reduce/reduce.hpp"

namespace narrowfloat::numpy {

// ufunc.reduce and ufunc.accumulate. The first argument is the ufunc.
Replacement try_reduce, try_accumulate;

// The arguments of a reduction, a scan or a statistic, whichever function they were given to.
struct ReductionCall {
  runtime::Statistic statistic = runtime::Statistic::fold;
  PyObject* ufunc = nullptr;  // for a fold
  PyObject* array = nullptr;
  PyObject* axis = nullptr;  // null if none was given, which means the first
  PyObject *dtype = Py_None, *out = Py_None;
  bool keepdims = false, skips_nan = false, scans = false;
  double lost_degrees = 0;  // `ddof`
  PyObject* initial = nullptr;
};

// Returns a new reference, or throws PythonError.
PyObject* compute(const ReductionCall& call);

// Whether we can fold with this ufunc, and its results need rounding: true of add, not of maximum.
bool rounds_its_totals(PyObject* ufunc);

}  // namespace narrowfloat::numpy
