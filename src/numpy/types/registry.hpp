// Which NumPy type is which of ours, and which has which elements. One thread at a time may add a
// type, while any others read without a lock.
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

// Those that `remember` has been given, in that order.
std::vector<const NarrowType*> narrow_types();

// Makes a type known under its type number and scalar type, once NumPy has given it those.
void remember(const NarrowType& type);

// The same for another library's dtype that has such elements.
void remember_foreign(DType* dtype, Element element);

// Every DType that is not ours and that casts as numbers do.
const std::vector<DType*>& other_numeric_dtypes();

// Null unless it is one of ours.
const NarrowType* narrow_type_of(const DType* dtype);
const NarrowType* narrow_type_of_scalar_type(PyTypeObject* scalar_type);
inline const NarrowType* narrow_type_of_scalar(PyObject* value) {
  return narrow_type_of_scalar_type(Py_TYPE(value));
}

extern std::atomic<const NarrowType*> narrow_type_by_number[NPY_VSTRING];
inline const NarrowType* narrow_type_numbered(int type_number) {
  return narrow_type_by_number[type_number].load(std::memory_order_acquire);
}

// Ours only.
inline const NarrowType& narrow_type_of(const PyArray_Descr* descr) {
  return *narrow_type_numbered(descr->type_num);
}

// What kernels call this type, if they take it.
std::optional<Element> element_of(int type_number);
std::optional<Element> element_of(const PyArray_Descr* descr);

inline runtime::Operand operand_of(const PyArray_Descr* descr, char* data, npy_intp stride) {
  return {data, stride, *element_of(descr)};
}

}  // namespace narrowfloat::numpy
