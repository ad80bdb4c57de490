// The family of narrow integers.
#pragma once

#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

class IntegerType final : public NarrowType {
 public:
  explicit IntegerType(const IntegerFormat& row) : NarrowType(row.name, row), format(row) {}

  const IntegerFormat format;

  Encoded<std::uint32_t> from_python(PyObject* value) const override;
  Owned to_python(std::uint32_t code) const override;
  Owned to_text(std::uint32_t code) const override;
  bool is_nonzero(std::uint32_t code) const override { return format.encode(code) != 0; }
  ScalarClass scalar_class() const override;
  DType* dtype_family() const override { return &PyArray_IntAbstractDType; }
  void describe(PyArray_DescrProto& prototype) const override;
  bool get_constant(int id, void* out) const override;
  DType* common_dtype(DType* other) const override;
};

// Null unless it is one of our integers.
inline const IntegerType* integer_type_of(const DType* dtype) {
  const NarrowType* type = narrow_type_of(dtype);
  return type && type->element.is_integer() ? static_cast<const IntegerType*>(type) : nullptr;
}

}  // namespace narrowfloat::numpy
