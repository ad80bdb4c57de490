#include "numpy/compat/hybrid.hpp"

#include "numpy/compat/internals.hpp"
#include "numpy/compat/late_registration.hpp"

namespace narrowfloat::numpy {
namespace {

constexpr int legacy_prototype_slot = (1 << 11) - 1;  // NumPy 2.5 and later
constexpr npy_uint64 legacy_flag = 1;

// NumPy 2.4 can register a legacy dtype or a new-style DType, but not a hybrid. So we register one
// of each, and move the legacy dtype's type number and descriptor to the new-style DType.
void graft(DType* dtype, PyArrayDTypeMeta_Spec& spec, PyArray_DescrProto prototype) {
  // NumPy maps a scalar type to only one DType, so the legacy dtype gets `object`, which it skips.
  prototype.typeobj = &PyBaseObject_Type;
  const int type_number = checked(PyArray_RegisterDataType(&prototype));
  checked(PyArrayInitDTypeMeta_FromSpec(dtype, &spec));

  PyArray_Descr* descr = checked(PyArray_DescrFromType(type_number));
  Py_SET_TYPE(descr, reinterpret_cast<PyTypeObject*>(new_reference(dtype)));
  descr->typeobj = new_reference(spec.typeobj);
  dtype->singleton = descr;
  dtype->type_num = type_number;
  dtype->flags |= legacy_flag;
  *PyDataType_GetArrFuncs(descr) = *prototype.f;
}

}  // namespace

DType* allocate_dtype(const char* name, PyTypeObject* base, Py_ssize_t instance_size) {
  auto* dtype = new DType{};
  auto* type = reinterpret_cast<PyTypeObject*>(dtype);
  Py_SET_TYPE(type, &PyArrayDTypeMeta_Type);
  Py_SET_REFCNT(type, 1);  // PyType_Ready makes it immortal, where there is such a thing
  type->tp_name = name;
  type->tp_base = base;
  type->tp_basicsize = instance_size;
  type->tp_flags = Py_TPFLAGS_DEFAULT;
  dtype->type_num = -1;
  return dtype;
}

void register_hybrid(DType* dtype, PyArrayDTypeMeta_Spec spec, std::vector<PyType_Slot> slots,
                     PyArray_DescrProto prototype) {
  Py_SET_TYPE(&prototype, &PyArrayDescr_Type);
  prototype.type_num = -1;
  reserve_type_number(prototype);
  if (numpy_is_at_least(2, 5)) slots.insert(slots.begin(), {legacy_prototype_slot, &prototype});
  slots.push_back({0, nullptr});
  spec.slots = slots.data();
  if (numpy_is_at_least(2, 5)) {
    checked(PyArrayInitDTypeMeta_FromSpec(dtype, &spec));
  } else {
    graft(dtype, spec, prototype);
  }
  PyArray_Descr* const descr = dtype->singleton;
  const bool is_hybrid = descr && dtype->type_num >= NPY_USERDEF && dtype->type_num < NPY_VSTRING &&
                         own(PyArray_DescrFromType(dtype->type_num)).get() == object(descr) &&
                         NPY_DTYPE(descr) == dtype && descr->typeobj == spec.typeobj &&
                         PyDataType_GetArrFuncs(descr)->copyswapn == prototype.f->copyswapn;
  if (!is_hybrid) fail_to_support_numpy("a new DType can have a type number and legacy functions");
}

}  // namespace narrowfloat::numpy
