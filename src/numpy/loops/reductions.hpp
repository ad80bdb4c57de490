// What a ufunc loop needs so that `reduce`, `accumulate` and `reduceat` carry wide totals.
#pragma once

#include "numpy/types/float/type.hpp"
#include "runtime/definition.hpp"

namespace narrowfloat::numpy {

// For a two-input loop whose output starts one step after its first input: if that makes it a
// reduction or a scan, in which each result feeds the next, runs it.
std::optional<Flags> try_dependent_run(const Operation& operation,
                                       std::span<const runtime::Operand> operands, std::size_t n);

// One piece of a sum or product, whose totals stay wide until NumPy frees `reduction_scope()`.
Flags fold_wide(const Operation& operation, const runtime::Operand& out,
                const runtime::Operand& terms, std::size_t n);
NpyAuxData* reduction_scope();

// NumPy moves an awkward `out=` through a buffer with our copy loop, which reports here.
void note_copy_during_reduction(const runtime::Operand& from, const runtime::Operand& to,
                                std::size_t n);

// Before 2.6, NumPy does not say that a call is a reduction, and `x += y` and `add.at` look like
// one. But a reduction overwrites the first descriptor that we resolve with the last. So where
// there is an `out`, `resolve_marking_out` makes those two equal but not identical.
NPY_CASTING resolve_marking_out(PyArrayMethodObject_tag*, DType* const* dtypes,
                                PyArray_Descr* const* given, PyArray_Descr** chosen, npy_intp*);
inline bool may_be_reduction(const PyArrayMethod_Context* context) {
  return context->descriptors[0] == context->descriptors[2];
}

// The ufunc's identity, if the format has it.
int get_identity(PyArrayMethod_Context* context, npy_bool is_empty, void* out);

// What a sum or product without `dtype=` gives: only bfloat16 has the range to keep its own.
DType* accumulation_dtype(const FloatType& type);

}  // namespace narrowfloat::numpy
