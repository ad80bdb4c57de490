// The family of narrow floats.
#pragma once

#include <mutex>

#include "numpy/types/registry.hpp"
#include "runtime/elementwise/narrow_format.hpp"

namespace narrowfloat::numpy {

class FloatType final : public runtime::NarrowFormat, public NarrowType {
 public:
  explicit FloatType(const Format& format) : NarrowFormat(format), NarrowType(format.name, codec) {}

  Encoded<std::uint32_t> from_python(PyObject* value) const override;
  Owned to_python(std::uint32_t code) const override;
  Owned to_text(std::uint32_t code) const override;
  bool is_nonzero(std::uint32_t code) const override;
  ScalarClass scalar_class() const override;
  DType* dtype_family() const override { return &PyArray_FloatAbstractDType; }
  void describe(PyArray_DescrProto& prototype) const override;
  bool get_constant(int id, void* out) const override;
  DType* common_dtype(DType* other) const override;

  // Each code's place in the sorted order.
  const std::uint16_t* sort_keys() const;

 private:
  // Allocated now and filled on first use, since NumPy's comparison hook cannot report a failure.
  const std::unique_ptr<std::uint16_t[]> sort_keys_ =
      std::make_unique_for_overwrite<std::uint16_t[]>(1 << 8 * codec.bytes);
  mutable std::once_flag sort_keys_built_;
  mutable std::atomic<bool> has_sort_keys_{false};
};

// Null unless it is one of our floats.
inline const FloatType* as_float(const NarrowType* type) {
  return type && type->element.family == Family::floating ? static_cast<const FloatType*>(type)
                                                          : nullptr;
}
inline const FloatType* float_type_of(const DType* dtype) {
  return as_float(narrow_type_of(dtype));
}

// For a descriptor that is known to be one of our floats.
inline const FloatType& float_type_of(const PyArray_Descr* descr) {
  return static_cast<const FloatType&>(narrow_type_of(descr));
}

// A scalar's operators. The list has no terminator.
std::vector<PyType_Slot> operator_slots();

}  // namespace narrowfloat::numpy
