#include "numpy/python_scalar.hpp"

#include "numpy/hybrid.hpp"
#include "numpy/method.hpp"
#include "numpy/promotion.hpp"
#include "numpy/python_value.hpp"

namespace narrowfloat::numpy {
namespace {

PyArray_Descr* default_descr(DType* dtype) { return new_reference(dtype->singleton); }

DType* absorb_python_scalars(DType* self, DType* other) {
  return new_reference(is_python_scalar(other) ? self
                                               : reinterpret_cast<DType*>(Py_NotImplemented));
}

int set_double(PyArray_Descr*, PyObject* value, char* data) {
  return guarded([&] {
    const double exact = exact_value(value);
    std::memcpy(data, &exact, sizeof exact);
    return 0;
  });
}

PyObject* get_double(PyArray_Descr*, char* data) {
  double value;
  std::memcpy(&value, data, sizeof value);
  return PyFloat_FromDouble(value);
}

int copy_doubles(PyArrayMethod_Context*, char* const* data, const npy_intp* n,
                 const npy_intp* strides, NpyAuxData*) {
  for (npy_intp i = 0; i < *n; ++i) {
    std::memcpy(data[1] + i * strides[1], data[0] + i * strides[0], sizeof(double));
  }
  return 0;
}

DType* create() {
  DType* dtype =
      allocate_dtype("narrowfloat.PythonScalarDType", &PyArrayDescr_Type, sizeof(PyArray_Descr));
  auto* type = reinterpret_cast<PyTypeObject*>(dtype);
  type->tp_repr = type->tp_str = [](PyObject*) { return PyUnicode_FromString("Python scalar"); };
  type->tp_new = [](PyTypeObject* self, PyObject*, PyObject*) {
    return object(default_descr(reinterpret_cast<DType*>(self)));
  };
  checked(PyType_Ready(type));

  // NumPy wants a scalar type for every DType; no instance of this one is ever made.
  Owned scalar_type = own(PyObject_CallFunction(object(&PyType_Type), "s(){}", "PythonScalar"));
  constexpr int flags = NPY_METH_SUPPORTS_UNALIGNED | NPY_METH_NO_FLOATINGPOINT_ERRORS;
  Method copy("narrowfloat_copy_python_scalar", 1, {nullptr, nullptr},
              {{NPY_METH_get_loop, slot(always<copy_doubles, NPY_METH_NO_FLOATINGPOINT_ERRORS>)}},
              flags);
  PyArrayMethod_Spec* casts[] = {copy.spec(), nullptr};
  PyType_Slot slots[] = {{NPY_DT_default_descr, slot(default_descr)},
                         {NPY_DT_common_dtype, slot(absorb_python_scalars)},
                         {NPY_DT_ensure_canonical, slot(new_reference<PyArray_Descr>)},
                         {NPY_DT_setitem, slot(set_double)},
                         {NPY_DT_getitem, slot(get_double)},
                         {0, nullptr}};
  PyArrayDTypeMeta_Spec spec{reinterpret_cast<PyTypeObject*>(scalar_type.get()), 0, casts, slots,
                             nullptr};
  checked(PyArrayInitDTypeMeta_FromSpec(dtype, &spec));

  auto* descr =
      reinterpret_cast<PyArray_Descr*>(checked(PyArrayDescr_Type.tp_new(type, nullptr, nullptr)));
  descr->elsize = sizeof(double);
  descr->alignment = alignof(double);
  dtype->singleton = descr;
  return dtype;
}

}  // namespace

DType* python_scalar_dtype() {
  static DType* const dtype = create();
  return dtype;
}

}  // namespace narrowfloat::numpy
