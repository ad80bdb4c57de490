// Which NumPy type is which format.
#pragma once

#include <deque>
#include <optional>

#include "numpy/api.hpp"
#include "runtime/blocks.hpp"
#include "runtime/narrow_format.hpp"
#include "runtime/sort.hpp"

namespace narrowfloat::numpy {

inline constexpr std::size_t max_formats = 512;

struct NarrowType : runtime::NarrowFormat {
  using NarrowFormat::NarrowFormat;
  std::size_t index = 0;    // in narrow_types()
  std::string stored_name;  // what .npy files call it
  PyTypeObject* scalar_type = nullptr;
  DType* dtype = nullptr;
  const runtime::SortKey<std::uint16_t> sort_key{codec, false};

  PyArray_Descr* descr() const { return dtype->singleton; }
};

// Ours, in the order of registration. Adding one moves none.
std::deque<NarrowType>& narrow_types();

// Makes a type known under its type number and scalar type, once NumPy has given it those.
void remember(const NarrowType& type);

// The same for another library's dtype that has the codes of `format`.
void remember_foreign(DType* dtype, const Format& format);

// Every DType that is not ours and that casts as numbers do.
const std::vector<DType*>& other_numeric_dtypes();

// Null unless it is one of ours.
const NarrowType* narrow_type_of(const DType* dtype);
const NarrowType* narrow_type_of_scalar_type(PyTypeObject* scalar_type);
inline const NarrowType* narrow_type_of_scalar(PyObject* value) {
  return narrow_type_of_scalar_type(Py_TYPE(value));
}

// Ours only.
const NarrowType& narrow_type_of(const PyArray_Descr* descr);

// What kernels call this type, or the real part of it, if they take it.
std::optional<Element> element_of(int type_number);

inline runtime::Operand operand_of(const PyArray_Descr* descr, char* data, npy_intp stride) {
  return {data, stride, *element_of(descr->type_num)};
}

}  // namespace narrowfloat::numpy
