// Sends a call of one of NumPy's functions or methods to ours, if it involves one of our arrays,
// scalars or dtypes. NumPy has no hook for that, so this reaches into the callable itself, which
// keeps its identity: names imported earlier, bound methods and pickles all follow.
//
// `replacements` is a tuple of callables, tried in turn with the call's own arguments (a method's
// start with `self`). If all return NotImplemented, the call goes to NumPy after all. An entry that
// is not callable is a rule: its `apply` is called, with NumPy's own version as a first argument.
#pragma once

#include <Python.h>

namespace narrowfloat::numpy {

// Whether any of these arguments makes a call ours.
using AnyInvolves = bool (*)(PyObject* const* arguments, Py_ssize_t count);

// What a replacement in C returns, as a new reference, to skip those after it as well.
PyObject* leave_to_numpy();

void prepare_redirects(AnyInvolves test);

// For a function that takes part in __array_function__, whose overrides keep their turn, for a
// function or method written in C or in Python, and for a ufunc. Returns a new reference to a
// callable that does what `target` did, or null if it is not built as we expect.
// The mode of `nf.rounding` is suspended while a replacement runs, unless `follows_rounding`.
PyObject* redirect(PyObject* target, PyObject* replacements, bool follows_rounding);

// Makes each call of a Python function suspend the mode of `nf.rounding`, or else resume it. The
// function itself is changed, because a wrapper would slow short calls and add a frame.
void set_rounding_in(PyObject* function, bool suspends);

// Runs `call()`, and returns the replacements that were first offered a call meanwhile, or None.
// The answer is borrowed. For one thread at a time.
PyObject* first_offer(PyObject* call);

}  // namespace narrowfloat::numpy
