// Casts between a narrow dtype and every numeric one.
#pragma once

#include "numpy/method.hpp"
#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

// All of them at once: NumPy remembers for good that it found no cast.
std::vector<Method> casts_of(const NarrowType& type);

// By the rules of `astype`: floats round to nearest, and integers truncate or wrap.
Flags cast_elements(const runtime::Operand& from, const runtime::Operand& to, std::size_t n);

// Widening and wrapping raise nothing.
inline bool can_raise_flags(const Element& from, const Element& to) {
  return !to.is_wide() && (from.is_inexact() || to.is_inexact());
}

// To and from bytes, str and StringDType, for the DType being registered.
void add_text_casts(std::vector<Method>& casts);

}  // namespace narrowfloat::numpy
