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

template <class Real>
int set_real(PyArray_Descr*, PyObject* value, char* data) {
  return guarded([&] {
    const auto exact = static_cast<Real>(exact_value(value));
    std::memcpy(data, &exact, sizeof exact);
    return 0;
  });
}

template <class Real>
PyObject* get_real(PyArray_Descr*, char* data) {
  Real value;
  std::memcpy(&value, data, sizeof value);
  return PyFloat_FromDouble(value);
}

template <class Real>
int copy_reals(PyArrayMethod_Context*, char* const* data, const npy_intp* n,
               const npy_intp* strides, NpyAuxData*) {
  for (npy_intp i = 0; i < *n; ++i)
    std::memcpy(data[1] + i * strides[1], data[0] + i * strides[0], sizeof(Real));
  return 0;
}

template <class Real>
npy_bool is_nonzero(void* data, void*) {
  Real value;
  std::memcpy(&value, data, sizeof value);
  return value != 0;
}

// These have no other byte order, so there is nothing to swap.
template <class Real>
void copy_swap_n(void* to, npy_intp to_stride, void* from, npy_intp from_stride, npy_intp n, int,
                 void*) {
  char* const data[] = {static_cast<char*>(from), static_cast<char*>(to)};
  const npy_intp strides[] = {from_stride, to_stride};
  if (from != nullptr) copy_reals<Real>(nullptr, data, &n, strides, nullptr);
}

template <class Real>
void copy_swap(void* to, void* from, int, void*) {
  copy_swap_n<Real>(to, 0, from, 0, 1, 0, nullptr);
}

// NumPy calls a DType's slots without asking whether it has them, so even the abstract one has all.
template <class Real>
DType* register_dtype(const char* name, PyTypeObject* base, int flags, DType* equivalent,
                      PyArray_Descr* (*give_descr)(DType*)) {
  DType* dtype = allocate_dtype(name, base, sizeof(PyArray_Descr));
  auto* type = reinterpret_cast<PyTypeObject*>(dtype);
  if (flags & NPY_DT_ABSTRACT) type->tp_flags |= Py_TPFLAGS_BASETYPE;
  type->tp_new = [](PyTypeObject* self, PyObject*, PyObject*) {
    return object(PyArray_GetDefaultDescr(reinterpret_cast<DType*>(self)));
  };
  checked(PyType_Ready(type));
  // Set after the class is ready, they add no __repr__ for our own DTypes to inherit.
  type->tp_repr =
      type->tp_str = [](PyObject* self) { return PyUnicode_FromString(Py_TYPE(self)->tp_name); };

  const auto copy = [](DType* from, DType* to) {
    return Method(
        "narrowfloat_private_copy", 1, {from, to},
        {{NPY_METH_get_loop, slot(always<copy_reals<Real>, NPY_METH_NO_FLOATINGPOINT_ERRORS>)}},
        NPY_METH_SUPPORTS_UNALIGNED | NPY_METH_NO_FLOATINGPOINT_ERRORS);
  };
  Method within = copy(nullptr, nullptr), in = copy(equivalent, nullptr),
         out = copy(nullptr, equivalent);
  PyArrayMethod_Spec* casts[] = {within.spec(), equivalent ? in.spec() : nullptr, out.spec(),
                                 nullptr};
  PyType_Slot slots[] = {{NPY_DT_default_descr, slot(give_descr)},
                         {NPY_DT_common_dtype, slot(absorb_python_scalars)},
                         {NPY_DT_ensure_canonical, slot(new_reference<PyArray_Descr>)},
                         {NPY_DT_setitem, slot(set_real<Real>)},
                         {NPY_DT_getitem, slot(get_real<Real>)},
                         {0, nullptr}};
  // NumPy wants a scalar type for every DType; no instance of this one is ever made.
  const Owned scalar_type = own(PyObject_CallFunction(object(&PyType_Type), "s(){}", name));
  PyArrayDTypeMeta_Spec spec{reinterpret_cast<PyTypeObject*>(scalar_type.get()), flags, casts,
                             slots, nullptr};
  checked(PyArrayInitDTypeMeta_FromSpec(dtype, &spec));
  return dtype;
}

// `ufunc.resolve_dtypes` can hand its descriptor to a user, so arrays of it must be safe.
template <class Real>
DType* create_carrier(const char* name, DType* equivalent = nullptr) {
  DType* dtype = register_dtype<Real>(name, &PyArrayDescr_Type, 0, equivalent, default_descr);
  auto* descr = reinterpret_cast<PyArray_Descr*>(
      checked(PyArrayDescr_Type.tp_new(reinterpret_cast<PyTypeObject*>(dtype), nullptr, nullptr)));
  descr->elsize = descr->alignment = sizeof(Real);
  PyArray_ArrFuncs& functions = *PyDataType_GetArrFuncs(descr);
  functions.nonzero = is_nonzero<Real>;
  functions.copyswap = copy_swap<Real>;
  functions.copyswapn = copy_swap_n<Real>;
  dtype->singleton = descr;
  return dtype;
}

PyArray_Descr* refuse_descr(DType* dtype) {
  PyErr_Format(PyExc_TypeError, "%R is abstract; use a format such as narrowfloat.bfloat16", dtype);
  return nullptr;
}

DType *abstract, *python_scalar, *float32_terms;

}  // namespace

void create_private_dtypes() {
  abstract = register_dtype<double>("narrowfloat.NarrowDType",
                                    reinterpret_cast<PyTypeObject*>(&PyArray_FloatAbstractDType),
                                    NPY_DT_ABSTRACT, nullptr, refuse_descr);
  python_scalar = create_carrier<double>("narrowfloat.PythonScalar");
  float32_terms = create_carrier<float>("narrowfloat.Float32Terms", &PyArray_FloatDType);
}

DType* abstract_dtype() { return abstract; }
DType* python_scalar_dtype() { return python_scalar; }
DType* float32_terms_dtype() { return float32_terms; }

std::optional<Element> private_element_of(const PyArray_Descr* descr) {
  if (NPY_DTYPE(descr) == float32_terms_dtype()) return Element::float32;
  if (NPY_DTYPE(descr) == python_scalar_dtype()) return Element::float64;
  return std::nullopt;
}

}  // namespace narrowfloat::numpy
