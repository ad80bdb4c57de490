// What a ufunc loop needs when NumPy drives a reduction itself: for `reduceat`, and whenever calls
// are not redirected.
#pragma once

#include "numpy/types/float/type.hpp"
#include "runtime/elementwise/definition.hpp"

namespace narrowfloat::numpy {

// For a two-input loop whose output starts one step after its first input: if that makes it a
// reduction or a scan, in which each result feeds the next, runs it.
std::optional<Flags> try_dependent_run(const Operation& operation, const FloatType& type,
                                       std::span<const runtime::Operand> operands, std::size_t n);

std::optional<double> identity_of(PyObject* ufunc);

// The same as a code, if the format has it.
int get_identity(PyArrayMethod_Context* context, npy_bool is_empty, void* out);

}  // namespace narrowfloat::numpy
