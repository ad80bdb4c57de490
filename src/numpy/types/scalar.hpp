// The scalar types: nf.bfloat16 and the others.
#pragma once

#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

// NumPy expects the value right after the object's header.
struct Scalar {
  PyObject_HEAD
  std::uint16_t storage;
};

inline std::uint32_t code_of(const NarrowType& type, PyObject* scalar) {
  return runtime::load_code(type.codec, &reinterpret_cast<Scalar*>(scalar)->storage);
}

inline double value_of(const NarrowType& type, PyObject* scalar) {
  return type.codec.to_double(code_of(type, scalar));
}

PyObject* make_scalar(const NarrowType& type, std::uint32_t code);

void create_scalar_type(NarrowType& type);

// The slots for operators, without a terminator.
std::vector<PyType_Slot> operator_slots();

}  // namespace narrowfloat::numpy
