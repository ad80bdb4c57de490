// The family of complex numbers whose parts are one of our 16-bit floats.
#pragma once

#include "numpy/types/float/type.hpp"

namespace narrowfloat::numpy {

class ComplexType final : public NarrowType {
 public:
  ComplexType(std::string type_name, const FloatType& part_type)
      : NarrowType(std::move(type_name), part_type.element.as_complex()), part(part_type) {}

  const FloatType& part;

  // The code of the real part for 0, and of the imaginary part for 1.
  static std::uint16_t part_of(std::uint32_t code, int k) {
    return static_cast<std::uint16_t>(code >> 16 * k);
  }

  // The index of the first maximum, or minimum if `least`. The first NaN wins, as in NumPy.
  std::size_t find_extreme(const runtime::Operand& numbers, std::size_t n, bool least) const;

  Encoded<std::uint32_t> from_python(PyObject* value) const override;
  Owned to_python(std::uint32_t code) const override;
  Owned to_text(std::uint32_t code) const override;
  bool is_nonzero(std::uint32_t code) const override;
  ScalarClass scalar_class() const override;
  DType* dtype_family() const override { return &PyArray_ComplexAbstractDType; }
  void describe(PyArray_DescrProto& prototype) const override;
  bool get_constant(int id, void* out) const override;
  DType* common_dtype(DType* other) const override;
};

// Null unless it is one of our complex types.
inline const ComplexType* as_complex(const NarrowType* type) {
  return type && type->element.is_complex() ? static_cast<const ComplexType*>(type) : nullptr;
}
inline const ComplexType* complex_type_of(const DType* dtype) {
  return as_complex(narrow_type_of(dtype));
}

// For a descriptor that is known to be one of our complex types.
inline const ComplexType& complex_type_of(const PyArray_Descr* descr) {
  return static_cast<const ComplexType&>(narrow_type_of(descr));
}

}  // namespace narrowfloat::numpy
