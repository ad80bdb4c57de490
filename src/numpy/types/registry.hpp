// Maps NumPy's type numbers, DTypes and scalar types to our NarrowType and to the kernels' Element.
// One thread at a time may add a type, while any others read without a lock.
#pragma once

#include <atomic>
#include <optional>
#include <span>

#include "numpy/types/narrow_type.hpp"
#include "runtime/cast/convert.hpp"

namespace narrowfloat::numpy {

inline constexpr std::size_t max_formats = 512;

// Takes a new type, and gives it its index. Throws if there are too many.
NarrowType& adopt(std::unique_ptr<NarrowType> type);

// Every type that `remember` has been given, in the order of their type numbers.
std::vector<const NarrowType*> narrow_types();

// Makes a type known under its type number and scalar type, once NumPy has given it those.
void remember(const NarrowType& type);

// Records the Element of another library's dtype, so that kernels can read its arrays.
void remember_foreign(DType* dtype, Element element);

// Every DType that is not ours and that casts as numbers do.
const std::vector<DType*>& other_numeric_dtypes();

// These lookups return null for a type that is not ours.
const NarrowType* narrow_type_of(const DType* dtype);
const NarrowType* narrow_type_of_scalar_type(PyTypeObject* scalar_type);
inline const NarrowType* narrow_type_of_scalar(PyObject* value) {
  return narrow_type_of_scalar_type(Py_TYPE(value));
}

extern std::atomic<const NarrowType*> narrow_type_by_number[NPY_VSTRING];
inline const NarrowType* narrow_type_numbered(int type_number) {
  return narrow_type_by_number[type_number].load(std::memory_order_acquire);
}

// The descriptor must be one of ours.
inline const NarrowType& narrow_type_of(const PyArray_Descr* descr) {
  return *narrow_type_numbered(descr->type_num);
}

// The Element that describes this type to the kernels, or nothing if they cannot take it.
std::optional<Element> element_of(int type_number);
std::optional<Element> element_of(const PyArray_Descr* descr);

inline runtime::Operand operand_of(const PyArray_Descr* descr, char* data, npy_intp stride) {
  return {data, stride, *element_of(descr)};
}
inline runtime::Operand contiguous_operand(PyArrayObject* array) {
  return operand_of(PyArray_DESCR(array), PyArray_BYTES(array), PyArray_ITEMSIZE(array));
}

}  // namespace narrowfloat::numpy
