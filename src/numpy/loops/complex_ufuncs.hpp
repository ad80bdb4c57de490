// Loops for the complex types: every ufunc that takes NumPy's complex numbers takes ours.
#pragma once

#include <span>

#include "numpy/types/complex/type.hpp"

namespace narrowfloat::numpy {

void register_loops(const ComplexType& type);

// For the promoter: sets the DTypes of the inputs, for a call that works in `type`.
void choose_complex_loop(PyObject* ufunc, const ComplexType& type, std::span<DType*> inputs);

}  // namespace narrowfloat::numpy
