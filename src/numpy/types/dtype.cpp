#include "numpy/types/dtype.hpp"

#include <cmath>
#include <narrowfloat/formats.hpp>

#include "numpy/compat/hybrid.hpp"
#include "numpy/loops/casts.hpp"
#include "numpy/types/array_functions.hpp"
#include "numpy/types/private_dtype.hpp"
#include "numpy/types/promotion.hpp"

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

// np.save writes this, and np.load finds it in np.sctypeDict.
PyObject* get_stored_name(PyObject* self, void*) {
  const bool swapped = !PyDataType_ISNOTSWAPPED(as_descr(self));
  return PyUnicode_FromFormat("%s%s", narrow_type_of(as_descr(self)).stored_name.c_str(),
                              swapped ? big_endian_suffix : "");
}

PyObject* dtype_str(PyObject* self) {
  if (!PyDataType_ISNOTSWAPPED(as_descr(self))) return get_stored_name(self, nullptr);
  return PyUnicode_FromString(narrow_type_of(as_descr(self)).codec.format.name);
}

PyObject* dtype_repr(PyObject* self) {
  return PyUnicode_FromFormat(PyDataType_ISNOTSWAPPED(as_descr(self)) ? "dtype(%S)" : "dtype('%S')",
                              self);
}

// NumPy's own pickle sets the byte order on the descriptor that the whole process shares.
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
  const Codec& codec = narrow_type_of(descr).codec;
  const Format& format = codec.format;
  const auto integer = [&](npy_intp value) {
    std::memcpy(out, &value, sizeof value);
    return 1;
  };
  const auto code = [&](std::uint32_t value) {
    runtime::store_code(codec, out, value);
    return 1;
  };
  const auto exactly = [&](double value) {
    const auto encoded = codec.from_double(value);
    return encoded.flags == 0 ? code(encoded.code) : 0;
  };
  const auto nearest = [&](double value) {
    return code(codec.from_double(value, {.saturate = true}).code);
  };
  switch (id) {
    case NPY_CONSTANT_zero: return exactly(0);
    case NPY_CONSTANT_one: return exactly(1);
    case NPY_CONSTANT_inf: return exactly(HUGE_VAL);
    case NPY_CONSTANT_ninf: return exactly(-HUGE_VAL);
    case NPY_CONSTANT_nan: return exactly(std::nan(""));
    case NPY_CONSTANT_maximum_finite: return code(codec.max_code);
    case NPY_CONSTANT_minimum_finite:
      return code(format.is_signed() ? codec.sign_mask | codec.max_code : 0);
    case NPY_CONSTANT_finfo_radix: return nearest(2);
    case NPY_CONSTANT_finfo_eps: return nearest(std::ldexp(1.0, -format.mantissa_bits));
    case NPY_CONSTANT_finfo_smallest_normal: return nearest(codec.smallest_normal());
    case NPY_CONSTANT_finfo_smallest_subnormal:
      return nearest(format.subnormals == Subnormals::flushed ? codec.smallest_normal()
                                                              : codec.smallest());
    case NPY_CONSTANT_finfo_nmant: return integer(format.mantissa_bits);
    case NPY_CONSTANT_finfo_min_exp: return integer(format.min_exponent());
    case NPY_CONSTANT_finfo_max_exp: return integer(format.max_exponent() + 1);
    case NPY_CONSTANT_finfo_decimal_digits:
      return integer(static_cast<npy_intp>(format.mantissa_bits * std::log10(2.0)));
    default: return 0;
  }
}

PyArray_DescrProto prototype_of(const NarrowType& type) {
  const Format& format = type.codec.format;
  const bool is_ieee_half = format.reads_like(format_named("float16"));
  PyArray_DescrProto prototype{};
  prototype.typeobj = type.scalar_type;
  // Other libraries take two bytes of kind 'f' for IEEE half, and would misread anything else.
  prototype.kind = format.bytes() == 1 || is_ieee_half ? 'f' : 'V';
  prototype.type = is_ieee_half ? 'e' : 'E';
  prototype.byteorder = format.bytes() == 1 ? '|' : '=';
  prototype.elsize = prototype.alignment = format.bytes();
  prototype.f = new PyArray_ArrFuncs(array_functions(type));
  return prototype;
}

void publish_stored_names(const NarrowType& type) {
  const Owned names = import_from("numpy", "sctypeDict");
  checked(PyDict_SetItemString(names.get(), type.stored_name.c_str(), object(type.scalar_type)));
  if (type.codec.bytes == 1) return;
  // Users of that dictionary expect classes; np.dtype reads a class's `dtype` attribute.
  const std::string name = type.stored_name + big_endian_suffix;
  const Owned swapped =
      own(PyObject_CallFunction(object(&PyType_Type), "s(){sN}", name.c_str(), "dtype",
                                PyArray_DescrNewByteorder(type.descr(), NPY_BIG)));
  checked(PyDict_SetItemString(names.get(), name.c_str(), swapped.get()));
}

}  // namespace

void create_dtype(NarrowType& type) {
  static PyGetSetDef attributes[] = {{"str", get_stored_name, nullptr, nullptr, nullptr}, {}};
  static PyMethodDef methods[] = {{"__reduce__", dtype_reduce, METH_NOARGS, nullptr}, {}};

  const auto* name =
      new std::string("narrowfloat.dtype[" + std::string(type.codec.format.name) + "]");
  type.dtype = allocate_dtype(name->c_str(), reinterpret_cast<PyTypeObject*>(abstract_dtype()),
                              sizeof(_PyArray_LegacyDescr));
  auto* python_type = reinterpret_cast<PyTypeObject*>(type.dtype);
  python_type->tp_new = dtype_new;
  python_type->tp_str = dtype_str;
  python_type->tp_getset = attributes;
  python_type->tp_methods = methods;
  checked(PyType_Ready(python_type));
  // Set after the class is ready, it adds no __repr__, on seeing which NumPy would print arrays
  // with `dtype=dtype(bfloat16)`.
  python_type->tp_repr = dtype_repr;

  std::vector<Method> casts = casts_of(type);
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
                  prototype_of(type));
  remember(type);
  publish_stored_names(type);
}

}  // namespace narrowfloat::numpy
