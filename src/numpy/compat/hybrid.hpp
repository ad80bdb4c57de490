// Registers a hybrid: a new-style DType that also has a legacy type number and ArrFuncs.
//
// A purely new-style DType breaks np.dot, byte order, np.save and pandas. A purely legacy one
// widens `x * 2.0` and has no finfo.
#pragma once

#include <vector>

#include "numpy/api.hpp"

namespace narrowfloat::numpy {

inline constexpr Py_ssize_t hybrid_descr_size = sizeof(_PyArray_LegacyDescr);

// Allocates a DType class, before PyType_Ready. It is never freed, so `name` must live for ever.
DType* allocate_dtype(const char* name, PyTypeObject* base, Py_ssize_t instance_size);

inline PyArray_Descr* default_descr(DType* dtype) { return new_reference(dtype->singleton); }

// `slots` has no terminator, and `spec.slots` is ignored.
void register_hybrid(DType* dtype, PyArrayDTypeMeta_Spec spec, std::vector<PyType_Slot> slots,
                     PyArray_DescrProto prototype);

}  // namespace narrowfloat::numpy
