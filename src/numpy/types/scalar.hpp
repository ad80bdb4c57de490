// The scalar types: nf.bfloat16 and the others.
#pragma once

#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

// NumPy expects the value right after the object's header.
struct Scalar {
  PyObject_HEAD
  std::uint32_t storage;
};

inline std::uint32_t code_of(const NarrowType& type, PyObject* scalar) {
  return type.load(&reinterpret_cast<Scalar*>(scalar)->storage);
}

PyObject* make_scalar(const NarrowType& type, std::uint32_t code);

void free_scalar(PyObject* self);

inline bool is_our_scalar_type(const PyTypeObject* type) { return type->tp_dealloc == free_scalar; }

// The slots and methods of a real scalar (float(), int(), round(), ...), for a family to add to.
NarrowType::ScalarClass real_scalar_class(PyTypeObject* base);

void create_scalar_type(NarrowType& type);

}  // namespace narrowfloat::numpy
