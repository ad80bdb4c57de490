// Promotion of our floats. The result is whichever of the two types holds all the other's values,
// or else float32 or float64. Two different one-byte formats give float32.
#include "numpy/types/promotion.hpp"

#include "numpy/types/float/type.hpp"

namespace narrowfloat::numpy {

DType* FloatType::common_dtype(DType* other) const {
  if (is_python_scalar(other) || other == dtype) return dtype;
  if (other == &PyArray_PyComplexDType) return &PyArray_CFloatDType;
  const auto theirs = other->singleton ? element_of(other->type_num) : std::nullopt;
  if (!theirs) return common_with_unknown(other);
  if (theirs->is_wide()) return other;
  if (theirs->is_complex())
    return narrow_type_of(other) ? narrow_type_of(other)->common_dtype(dtype)
                                 : &PyArray_CFloatDType;

  if (theirs->kind == Element::narrow) {
    if (!narrow_type_of(other) && theirs->codec->format.behaves_like(codec.format)) return dtype;
    if (theirs->size() == 1 && element.size() == 1) return &PyArray_FloatDType;
    if (holds_all(*theirs, element)) {
      // Formats with the same values must give one answer in either order.
      const bool tied = holds_all(element, *theirs);
      if (!tied || (narrow_type_of(other) && other->type_num < dtype->type_num)) return other;
    }
  }
  if (holds_all(element, *theirs)) return dtype;
  return theirs->size() <= 2 ? &PyArray_FloatDType : &PyArray_DoubleDType;
}

}  // namespace narrowfloat::numpy
