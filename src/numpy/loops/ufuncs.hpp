// Loops and promoters for every element-wise operation, and the ufuncs that NumPy lacks.
#pragma once

#include "numpy/types/complex/type.hpp"
#include "numpy/types/integer/type.hpp"

namespace narrowfloat::numpy {

// Finds or makes each operation's ufunc, and puts those that it made in the dictionary.
void prepare_ufuncs(PyObject* own_ufuncs);

// Null if we have no loops for it.
const Operation* operation_of(PyObject* ufunc);

void register_loops(const FloatType& type);
void register_loops(const IntegerType& type);
void register_loops(const ComplexType& type);

// For a promoter: sets the input dtypes of a call whose inputs have `type` in common.
void choose_integer_loop(const Operation& operation, const IntegerType& type,
                         std::span<DType*> dtypes);

// The dtype of a reduction without `dtype=`: sums and products do not wrap.
DType* reduction_dtype(const Operation& operation, const IntegerType& type);

// For the promoter: sets the DTypes of the inputs, for a call that works in `type`.
void choose_complex_loop(PyObject* ufunc, const ComplexType& type, std::span<DType*> inputs);

}  // namespace narrowfloat::numpy
