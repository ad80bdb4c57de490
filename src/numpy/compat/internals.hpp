// What differs between NumPy's releases, and what we use of its private parts. A build against any
// NumPy from 2.4 on must run on any other, so newer features are detected by version at run time.
#pragma once

#include "numpy/api.hpp"

namespace narrowfloat::numpy {

// Call this first. It looks up the private objects below, and throws ImportError if one is missing.
void find_numpy_internals();

// Throws an ImportError that says "narrowfloat ... expects that <expectation>".
[[noreturn]] void fail_to_support_numpy(const char* expectation);

bool numpy_is_at_least(int major, int minor);

inline bool asks_dtypes_to_partition() { return numpy_is_at_least(2, 6); }
inline constexpr int sort_descending_flag = 4;  // never set before NumPy 2.5

// Finds one of NumPy's ufuncs, even a private one such as np.clip's. The ufunc lives for ever.
PyObject* numpy_ufunc(const char* name);

// The function that unpickles NumPy's scalars, as a borrowed reference.
PyObject* scalar_unpickler();

// Throws NumPy's private "no loop" error, the only error on which `x == "text"` gives False.
[[noreturn]] void fail_for_want_of_loop(PyObject* ufunc, DType* left, DType* right);

// `np._NoValue`, the default of arguments such as `initial`, as a borrowed reference.
PyObject* no_value();

}  // namespace narrowfloat::numpy
