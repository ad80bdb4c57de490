#include "numpy/types/private_dtype.hpp"

#include "numpy/compat/hybrid.hpp"
#include "numpy/method.hpp"
#include "numpy/types/promotion.hpp"
#include "numpy/types/python_value.hpp"

namespace narrowfloat::numpy {
namespace {

DType* absorb_python_scalars(DType* self, DType* other) {
  return new_reference(is_python_scalar(other) ? self
                                               : reinterpret_cast<DType*>(Py_NotImplemented));
}

int set_real(PyArray_Descr*, PyObject* value, char* data) {
  return guarded([&] {
    const auto exact = exact_value(value);
    std::memcpy(data, &exact, sizeof exact);
    return 0;
  });
}

PyObject* get_real(PyArray_Descr*, char* data) {
  double value;
  std::memcpy(&value, data, sizeof value);
  return PyFloat_FromDouble(value);
}

int copy_reals(PyArrayMethod_Context*, char* const* data, const npy_intp* n,
               const npy_intp* strides, NpyAuxData*) {
  for (npy_intp i = 0; i < *n; ++i)
    std::memcpy(data[1] + i * strides[1], data[0] + i * strides[0], sizeof(double));
  return 0;
}

npy_bool is_nonzero(void* data, void*) {
  double value;
  std::memcpy(&value, data, sizeof value);
  return value != 0;
}

// The private dtypes are always in native byte order, so there is nothing to swap.
void copy_swap_n(void* to, npy_intp to_stride, void* from, npy_intp from_stride, npy_intp n, int,
                 void*) {
  char* const data[] = {static_cast<char*>(from), static_cast<char*>(to)};
  const npy_intp strides[] = {from_stride, to_stride};
  if (from != nullptr) copy_reals(nullptr, data, &n, strides, nullptr);
}

void copy_swap(void* to, void* from, int, void*) { copy_swap_n(to, 0, from, 0, 1, 0, nullptr); }

// NumPy calls a DType's slots without checking for null, so even the abstract DType fills them all.
DType* register_dtype(const char* name, int flags, PyArray_Descr* (*give_descr)(DType*)) {
  DType* dtype = allocate_dtype(name, &PyArrayDescr_Type, sizeof(PyArray_Descr));
  auto* type = reinterpret_cast<PyTypeObject*>(dtype);
  if (flags & NPY_DT_ABSTRACT) type->tp_flags |= Py_TPFLAGS_BASETYPE;
  type->tp_new = [](PyTypeObject* self, PyObject*, PyObject*) {
    return object(PyArray_GetDefaultDescr(reinterpret_cast<DType*>(self)));
  };
  checked(PyType_Ready(type));
  // Setting these slots after PyType_Ready adds no `__repr__` for our DTypes to inherit.
  type->tp_repr =
      type->tp_str = [](PyObject* self) { return PyUnicode_FromString(Py_TYPE(self)->tp_name); };

  constexpr int quiet = NPY_METH_NO_FLOATINGPOINT_ERRORS;
  Method copy("narrowfloat_private_copy", 1, {nullptr, nullptr},
              {{NPY_METH_get_loop, slot(always<copy_reals, quiet>)}},
              NPY_METH_SUPPORTS_UNALIGNED | quiet);
  PyArrayMethod_Spec* casts[] = {copy.spec(), nullptr};
  PyType_Slot slots[] = {{NPY_DT_default_descr, slot(give_descr)},
                         {NPY_DT_common_dtype, slot(absorb_python_scalars)},
                         {NPY_DT_ensure_canonical, slot(new_reference<PyArray_Descr>)},
                         {NPY_DT_setitem, slot(set_real)},
                         {NPY_DT_getitem, slot(get_real)},
                         {0, nullptr}};
  // NumPy wants a scalar type for every DType; no instance of this one is ever made.
  const Owned scalar_type = own(PyObject_CallFunction(object(&PyType_Type), "s(){}", name));
  PyArrayDTypeMeta_Spec spec{reinterpret_cast<PyTypeObject*>(scalar_type.get()), flags, casts,
                             slots, nullptr};
  checked(PyArrayInitDTypeMeta_FromSpec(dtype, &spec));
  return dtype;
}

// `ufunc.resolve_dtypes` can hand this DType's descriptor to a user, so arrays of it must be safe.
DType* create_carrier(const char* name) {
  DType* dtype = register_dtype(name, 0, default_descr);
  auto* descr = reinterpret_cast<PyArray_Descr*>(
      checked(PyArrayDescr_Type.tp_new(reinterpret_cast<PyTypeObject*>(dtype), nullptr, nullptr)));
  descr->elsize = descr->alignment = sizeof(double);
  PyArray_ArrFuncs& functions = *PyDataType_GetArrFuncs(descr);
  functions.nonzero = is_nonzero;
  functions.copyswap = copy_swap;
  functions.copyswapn = copy_swap_n;
  dtype->singleton = descr;
  return dtype;
}

PyArray_Descr* refuse_descr(DType* dtype) {
  PyErr_Format(PyExc_TypeError, "%R is abstract; use a format such as narrowfloat.bfloat16", dtype);
  return nullptr;
}

DType *abstract, *python_scalar;

}  // namespace

void create_private_dtypes() {
  abstract = register_dtype("narrowfloat.NarrowDType", NPY_DT_ABSTRACT, refuse_descr);
  python_scalar = create_carrier("narrowfloat.PythonScalar");
}

DType* abstract_dtype() { return abstract; }
DType* python_scalar_dtype() { return python_scalar; }

std::optional<Element> private_element_of(const PyArray_Descr* descr) {
  if (NPY_DTYPE(descr) == python_scalar_dtype()) return Element::float64;
  return std::nullopt;
}

}  // namespace narrowfloat::numpy
