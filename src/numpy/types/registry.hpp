// Which NumPy type is which of ours, and which has which elements.
#pragma once

#include <optional>
#include <span>

#include "numpy/types/narrow_type.hpp"
#include "runtime/convert.hpp"

namespace narrowfloat::numpy {

inline constexpr std::size_t max_formats = 512;

// Takes a new type, and gives it its index. Throws if there are too many.
NarrowType& adopt(std::unique_ptr<NarrowType> type);

// Ours, in the order of registration.
std::span<const NarrowType* const> narrow_types();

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

// By type number: loops read this without the GIL, so it never moves.
extern const NarrowType* narrow_type_by_number[NPY_VSTRING];

// Ours only.
inline const NarrowType& narrow_type_of(const PyArray_Descr* descr) {
  return *narrow_type_by_number[descr->type_num];
}

// What kernels call this type, if they take it.
std::optional<Element> element_of(int type_number);
std::optional<Element> element_of(const PyArray_Descr* descr);

inline runtime::Operand operand_of(const PyArray_Descr* descr, char* data, npy_intp stride) {
  return {data, stride, *element_of(descr)};
}

}  // namespace narrowfloat::numpy
