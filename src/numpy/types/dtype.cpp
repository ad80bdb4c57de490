#include "numpy/types/dtype.hpp"

#include "numpy/compat/hybrid.hpp"
#include "numpy/types/array_functions.hpp"
#include "numpy/types/private_dtype.hpp"

namespace narrowfloat::numpy {
namespace {

constexpr const char* big_endian_suffix = ".big_endian";

PyArray_Descr* as_descr(PyObject* self) { return reinterpret_cast<PyArray_Descr*>(self); }

PyArray_Descr* discover_descr(DType* dtype, PyObject*) { return default_descr(dtype); }

PyObject* dtype_new(PyTypeObject* dtype, PyObject* arguments, PyObject* keywords) {
  if (PyTuple_GET_SIZE(arguments) != 0 || (keywords && PyDict_GET_SIZE(keywords) != 0)) {
    return PyErr_Format(PyExc_TypeError, "%s takes no arguments", dtype->tp_name);
  }
  return object(default_descr(reinterpret_cast<DType*>(dtype)));
}

// `dtype.str`: the name that np.save writes, and that np.load looks up in np.sctypeDict.
PyObject* get_stored_name(PyObject* self, void*) {
  const bool swapped = !PyDataType_ISNOTSWAPPED(as_descr(self));
  return PyUnicode_FromFormat("%s%s", narrow_type_of(as_descr(self)).stored_name.c_str(),
                              swapped ? big_endian_suffix : "");
}

// In Python, `dtype.kind` is 'f' for all our floats. The C descriptor keeps 'V' for bfloat16 and
// its like, so that code which reads raw memory does not take them for np.float16.
PyObject* get_kind(PyObject* self, void*) {
  const bool is_float = narrow_type_of(as_descr(self)).element.family == Family::floating;
  return PyUnicode_FromOrdinal(is_float ? 'f' : as_descr(self)->kind);
}

PyObject* dtype_str(PyObject* self) {
  if (!PyDataType_ISNOTSWAPPED(as_descr(self))) return get_stored_name(self, nullptr);
  return PyUnicode_FromString(narrow_type_of(as_descr(self)).name.c_str());
}

PyObject* dtype_repr(PyObject* self) {
  return PyUnicode_FromFormat(PyDataType_ISNOTSWAPPED(as_descr(self)) ? "dtype(%S)" : "dtype('%S')",
                              self);
}

// Replaces NumPy's pickling, which would set the byte order on the process's shared descriptor.
PyObject* dtype_reduce(PyObject* self, PyObject*) {
  return guarded([&] {
    PyArray_Descr* descr = as_descr(self);
    if (!PyDataType_ISNOTSWAPPED(descr)) {
      const Owned swap = own(PyObject_CallFunction(import_from("operator", "methodcaller").get(),
                                                   "ss", "newbyteorder", ">"));
      return Py_BuildValue("O(N)", swap.get(), native(descr));
    }
    if (PyObject* metadata = PyDataType_METADATA(descr)) {
      return Py_BuildValue("O(OOOO)", &PyArrayDescr_Type, descr->typeobj, Py_False, Py_True,
                           metadata);
    }
    return Py_BuildValue("O(O)", &PyArrayDescr_Type, descr->typeobj);
  });
}

int get_constant(PyArray_Descr* descr, int id, void* out) {
  return narrow_type_of(descr).get_constant(id, out);
}

DType* common_dtype(DType* ours, DType* other) {
  DType* common = narrow_type_of(ours)->common_dtype(other);
  return new_reference(common ? common : reinterpret_cast<DType*>(Py_NotImplemented));
}

PyArray_DescrProto prototype_of(const NarrowType& type, const PyArray_ArrFuncs& functions) {
  PyArray_DescrProto prototype{};
  prototype.typeobj = type.scalar_type;
  prototype.byteorder = type.element.size() == 1 ? '|' : '=';
  prototype.elsize = static_cast<int>(type.element.size());
  prototype.alignment = type.element.component_size;
  prototype.f = new PyArray_ArrFuncs(functions);
  type.describe(prototype);
  return prototype;
}

// `__new__` of the big-endian class makes an ordinary scalar, since scalars have no byte order.
PyMethodDef make_native_scalar{"__new__",
                               [](PyObject* scalar_type, PyObject* arguments) {
                                 const Owned rest(PyTuple_GetSlice(arguments, 1, PY_SSIZE_T_MAX));
                                 return rest ? PyObject_CallObject(scalar_type, rest.get())
                                             : nullptr;
                               },
                               METH_VARARGS, nullptr};

}  // namespace

void create_dtype(NarrowType& type, std::vector<Method> casts, const PyArray_ArrFuncs& functions) {
  static PyGetSetDef attributes[] = {{"str", get_stored_name, nullptr, nullptr, nullptr},
                                     {"kind", get_kind, nullptr, nullptr, nullptr},
                                     {}};
  static PyMethodDef methods[] = {{"__reduce__", dtype_reduce, METH_NOARGS, nullptr}, {}};

  const auto* name = new std::string("narrowfloat.dtype[" + type.name + "]");
  type.dtype = allocate_dtype(name->c_str(), reinterpret_cast<PyTypeObject*>(abstract_dtype()),
                              hybrid_descr_size);
  auto* python_type = reinterpret_cast<PyTypeObject*>(type.dtype);
  python_type->tp_bases = checked(PyTuple_Pack(2, abstract_dtype(), type.dtype_family()));
  python_type->tp_new = dtype_new;
  python_type->tp_str = dtype_str;
  python_type->tp_getset = attributes;
  python_type->tp_methods = methods;
  checked(PyType_Ready(python_type));
  // Setting tp_repr after PyType_Ready adds no `__repr__` to the class. If NumPy saw one, it would
  // print arrays with `dtype=dtype(bfloat16)`.
  python_type->tp_repr = dtype_repr;

  std::vector<PyArrayMethod_Spec*> cast_specs;
  for (Method& cast : casts) cast_specs.push_back(cast.spec());
  cast_specs.push_back(nullptr);

  register_hybrid(type.dtype,
                  {type.scalar_type, NPY_DT_NUMERIC, cast_specs.data(), nullptr, nullptr},
                  {{NPY_DT_discover_descr_from_pyobject, slot(discover_descr)},
                   {NPY_DT_default_descr, slot(default_descr)},
                   {NPY_DT_common_dtype, slot(common_dtype)},
                   {NPY_DT_ensure_canonical, slot(native)},
                   {NPY_DT_setitem, slot(set_item)},
                   {NPY_DT_getitem, slot(get_item)},
                   {NPY_DT_get_constant, slot(get_constant)}},
                  prototype_of(type, functions));
  remember(type);
  // As in ml_dtypes, the scalar type has a `dtype` attribute.
  checked(PyObject_SetAttrString(object(type.scalar_type), "dtype", object(type.descr())));
}

void publish_stored_names(const NarrowType& type) {
  const Owned names = import_from("numpy", "sctypeDict");
  checked(PyDict_SetItemString(names.get(), type.stored_name.c_str(), object(type.scalar_type)));
  if (type.element.size() == 1) return;
  // Users of np.sctypeDict expect classes, and np.dtype reads a class's `dtype` attribute.
  const std::string name = type.stored_name + big_endian_suffix;
  const Owned swapped =
      own(PyObject_CallFunction(object(&PyType_Type), "s(){sNsN}", name.c_str(), "dtype",
                                PyArray_DescrNewByteorder(type.descr(), NPY_BIG), "__new__",
                                PyCFunction_New(&make_native_scalar, object(type.scalar_type))));
  checked(PyDict_SetItemString(names.get(), name.c_str(), swapped.get()));
}

}  // namespace narrowfloat::numpy
