// Builds the specifications of NumPy's ArrayMethods: casts, ufunc loops and sorts.
#pragma once

#include <vector>

#include "numpy/api.hpp"

namespace narrowfloat::numpy {

class Method {
 public:
  // Among the DTypes of a cast, null stands for the one being registered.
  Method(const char* name, int inputs, std::vector<DType*> dtypes, std::vector<PyType_Slot> slots,
         int flags = 0, int casting = NPY_NO_CASTING)
      : dtypes_(std::move(dtypes)), slots_(std::move(slots)) {
    slots_.push_back({0, nullptr});
    spec_ = {name,
             inputs,
             static_cast<int>(dtypes_.size()) - inputs,
             static_cast<NPY_CASTING>(casting),
             static_cast<NPY_ARRAYMETHOD_FLAGS>(flags),
             dtypes_.data(),
             slots_.data()};
  }
  Method(Method&&) = default;

  PyArrayMethod_Spec* spec() { return &spec_; }

 private:
  std::vector<DType*> dtypes_;
  std::vector<PyType_Slot> slots_;
  PyArrayMethod_Spec spec_;
};

// The native-order version of a descriptor, as a new reference.
inline PyArray_Descr* native(PyArray_Descr* descr) {
  return PyDataType_ISNOTSWAPPED(descr) ? new_reference(descr)
                                        : PyArray_DescrNewByteorder(descr, NPY_NATIVE);
}

// A `get_loop` slot that always answers with `loop`.
template <PyArrayMethod_StridedLoop* loop, int flags = 0>
int always(PyArrayMethod_Context*, int, int, const npy_intp*, PyArrayMethod_StridedLoop** out_loop,
           NpyAuxData** auxdata, NPY_ARRAYMETHOD_FLAGS* out_flags) {
  *out_loop = loop;
  *auxdata = nullptr;
  *out_flags = static_cast<NPY_ARRAYMETHOD_FLAGS>(flags);
  return 0;
}

}  // namespace narrowfloat::numpy
