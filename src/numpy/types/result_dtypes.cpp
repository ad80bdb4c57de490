#include "numpy/types/result_dtypes.hpp"

#include <narrowfloat/formats.hpp>

#include "numpy/types/complex/type.hpp"

namespace narrowfloat::numpy {

DType* statistic_dtype(DType* terms) {
  constexpr Format bfloat16 = format_named("bfloat16");
  const NarrowType* const type = narrow_type_of(terms);
  const Codec* const codec = type ? type->element.codec : nullptr;
  if (codec && codec->format.reads_like(bfloat16)) return terms;
  return as_complex(type) ? &PyArray_CFloatDType : &PyArray_FloatDType;
}

DType* product_dtype(DType* common) {
  const auto element = element_of(common->type_num);
  if (element && element->is_integer()) {
    if (element->size() < 4) return &PyArray_Int32DType;
    return element->kind == Element::uint32 ? &PyArray_Int64DType : common;
  }
  if (element && element->is_complex())
    return complex_type_of(common) ? &PyArray_CFloatDType : common;
  return element && element->codec && element->size() == 1 ? &PyArray_FloatDType : common;
}

}  // namespace narrowfloat::numpy
