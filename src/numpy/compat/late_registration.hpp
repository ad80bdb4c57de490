// NumPy expects dtypes to be registered before threads start, and guards some of its tables with
// nothing but the GIL. A format may be defined at any time, so without a GIL the other threads are
// paused while those tables change.
#pragma once

#include "numpy/api.hpp"
#include "runtime/threads/function_ref.hpp"

namespace narrowfloat::numpy {

// Call this before registering a dtype with this prototype.
void reserve_type_number(PyArray_DescrProto prototype);

// Calls `add`, which may add loops to ufuncs but must run no Python code.
void add_loops_safely(runtime::FunctionRef<void()> add);

}  // namespace narrowfloat::numpy
