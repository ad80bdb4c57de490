#include "numpy/private_dtype.hpp"

#include "numpy/hybrid.hpp"
#include "numpy/method.hpp"
#include "numpy/promotion.hpp"
#include "numpy/python_value.hpp"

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
DType* create(const char* name, DType* equivalent = nullptr) {
  DType* dtype = allocate_dtype(name, &PyArrayDescr_Type, sizeof(PyArray_Descr));
  auto* type = reinterpret_cast<PyTypeObject*>(dtype);
  type->tp_repr =
      type->tp_str = [](PyObject* self) { return PyUnicode_FromString(Py_TYPE(self)->tp_name); };
  type->tp_new = [](PyTypeObject* self, PyObject*, PyObject*) {
    return object(default_descr(reinterpret_cast<DType*>(self)));
  };
  checked(PyType_Ready(type));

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
  PyType_Slot slots[] = {{NPY_DT_default_descr, slot(default_descr)},
                         {NPY_DT_common_dtype, slot(absorb_python_scalars)},
                         {NPY_DT_ensure_canonical, slot(new_reference<PyArray_Descr>)},
                         {NPY_DT_setitem, slot(set_real<Real>)},
                         {NPY_DT_getitem, slot(get_real<Real>)},
                         {0, nullptr}};
  // NumPy wants a scalar type for every DType; no instance of this one is ever made.
  const Owned scalar_type = own(PyObject_CallFunction(object(&PyType_Type), "s(){}", name));
  PyArrayDTypeMeta_Spec spec{reinterpret_cast<PyTypeObject*>(scalar_type.get()), 0, casts, slots,
                             nullptr};
  checked(PyArrayInitDTypeMeta_FromSpec(dtype, &spec));

  auto* descr =
      reinterpret_cast<PyArray_Descr*>(checked(PyArrayDescr_Type.tp_new(type, nullptr, nullptr)));
  descr->elsize = descr->alignment = sizeof(Real);
  dtype->singleton = descr;
  return dtype;
}

}  // namespace

DType* python_scalar_dtype() {
  static DType* const dtype = create<double>("narrowfloat.PythonScalar");
  return dtype;
}

DType* float32_terms_dtype() {
  static DType* const dtype = create<float>("narrowfloat.Float32Terms", &PyArray_FloatDType);
  return dtype;
}

std::optional<Element> private_element_of(const PyArray_Descr* descr) {
  if (NPY_DTYPE(descr) == float32_terms_dtype()) return Element::float32;
  if (NPY_DTYPE(descr) == python_scalar_dtype()) return Element::float64;
  return std::nullopt;
}

}  // namespace narrowfloat::numpy
