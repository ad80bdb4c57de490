// Which NumPy type is which format.
#pragma once

#include <deque>
#include <mutex>
#include <optional>

#include "numpy/api.hpp"
#include "runtime/narrow_format.hpp"
#include "runtime/sort.hpp"
#include "runtime/strided.hpp"

namespace narrowfloat::numpy {

inline constexpr std::size_t max_formats = 512;

struct NarrowType : runtime::NarrowFormat {
  using NarrowFormat::NarrowFormat;
  std::size_t index = 0;    // in narrow_types()
  std::string stored_name;  // what .npy files call it
  PyTypeObject* scalar_type = nullptr;
  DType* dtype = nullptr;

  const std::unique_ptr<std::uint16_t[]> sort_keys =
      std::make_unique_for_overwrite<std::uint16_t[]>(1 << 8 * codec.bytes);
  mutable std::once_flag sort_keys_built;
  mutable std::atomic<bool> has_sort_keys{false};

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

// By type number: loops read this without the GIL, so it never moves.
extern const NarrowType* narrow_type_by_number[NPY_VSTRING];

// Ours only.
inline const NarrowType& narrow_type_of(const PyArray_Descr* descr) {
  return *narrow_type_by_number[descr->type_num];
}

// What kernels call this type, or the real part of it, if they take it.
std::optional<Element> element_of(int type_number);
std::optional<Element> element_of(const PyArray_Descr* descr);

inline runtime::Operand operand_of(const PyArray_Descr* descr, char* data, npy_intp stride) {
  return {data, stride, *element_of(descr)};
}

}  // namespace narrowfloat::numpy
