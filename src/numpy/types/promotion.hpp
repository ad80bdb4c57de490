// Which dtype a mixed operation has.
#pragma once

#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

// Whether every value of `from` survives a cast to `to`, the sign of zero included.
bool holds_all(Element to, Element from);

// The common DType of one of our real types and a DType whose elements we do not know. The
// reference is borrowed, and null if there is no common DType.
DType* common_with_unknown(DType* other);

inline bool is_python_scalar(const DType* dtype) {
  return dtype == &PyArray_PyFloatDType || dtype == &PyArray_PyLongDType;
}

// An Operation gives each operand's type as a letter. 'x' is the type that the call works in.
inline DType* dtype_for_letter(char letter, DType* working) {
  return letter == 'x'   ? working
         : letter == '?' ? &PyArray_BoolDType
         : letter == 'i' ? &PyArray_IntDType
                         : &PyArray_Int64DType;
}

// The common DType of a ufunc's inputs, or null if they are not all numbers.
DType* common_numeric_dtype(std::span<DType* const> dtypes);

// Registers `promoter` for every mix of inputs that has one of ours in it.
void add_promoters(PyObject* ufunc, PyArrayMethod_PromoterFunction* promoter);

// Adds a loop unless that has been done. Rare loops are added by promoters, to keep import fast.
void add_loop_once(PyObject* ufunc, PyArrayMethod_Spec* spec);

}  // namespace narrowfloat::numpy
