// One of our types, as NumPy sees it. Each family (float, integer, complex) is a subclass in its
// own folder, with the values, limits and promotion. The rest of this folder serves all families.
#pragma once

#include <cstring>
#include <string>
#include <vector>

#include "kernels/element.hpp"
#include "numpy/api.hpp"

namespace narrowfloat::numpy {

// Lives as long as the process. A code is an element's bits, in native byte order.
class NarrowType {
 public:
  NarrowType(std::string type_name, Element described)
      : name(std::move(type_name)), element(described) {}
  NarrowType(const NarrowType&) = delete;
  virtual ~NarrowType() = default;

  const std::string name;
  const Element element;
  std::size_t index = 0;    // in the order of registration
  std::string stored_name;  // what .npy files call it
  PyTypeObject* scalar_type = nullptr;
  DType* dtype = nullptr;

  PyArray_Descr* descr() const { return dtype->singleton; }

  std::uint32_t load(const void* from) const {
    std::uint32_t code = 0;
    copy_code(&code, from);
    return code;
  }
  void store(void* to, std::uint32_t code) const { copy_code(to, &code); }

  // `from_python` rounds or throws, and `to_python` gives a Python float, int or complex.
  virtual Encoded<std::uint32_t> from_python(PyObject* value) const = 0;
  virtual Owned to_python(std::uint32_t code) const = 0;
  virtual Owned to_text(std::uint32_t code) const = 0;
  virtual bool is_nonzero(std::uint32_t code) const = 0;

  // What the family adds to the common parts of a scalar class. The lists have no terminator.
  struct ScalarClass {
    PyTypeObject* base;  // np.floating or the like
    std::string doc;
    std::vector<PyType_Slot> slots;
    std::vector<PyMethodDef> methods;
  };
  virtual ScalarClass scalar_class() const = 0;

  // NumPy's abstract DType of the family.
  virtual DType* dtype_family() const = 0;

  // Sets the descriptor's `kind` and `char`, and adds the hooks that only this family has.
  virtual void describe(PyArray_DescrProto& prototype) const = 0;

  // Writes the constant that `id`, an NPY_CONSTANT_ value, names. Returns false if there is none.
  virtual bool get_constant(int id, void* out) const = 0;

  // The DType that this type promotes to with `other`, borrowed. Null if `other` is not numeric.
  virtual DType* common_dtype(DType* other) const = 0;

 private:
  // A memcpy of constant size compiles to one instruction.
  void copy_code(void* to, const void* from) const {
    switch (element.size()) {
      case 1: std::memcpy(to, from, 1); break;
      case 2: std::memcpy(to, from, 2); break;
      default: std::memcpy(to, from, 4);
    }
  }
};

}  // namespace narrowfloat::numpy
