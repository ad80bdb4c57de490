#include "numpy/loops/casts.hpp"
#include "numpy/types/array_functions.hpp"

namespace narrowfloat::numpy {
namespace {

Owned text_at(PyArray_Descr* descr, const char* data) {
  npy_intp size = PyDataType_ELSIZE(descr);
  if (descr->type_num == NPY_STRING) {
    while (size > 0 && data[size - 1] == '\0') --size;
    return own(PyBytes_FromStringAndSize(data, size));
  }
  if (descr->type_num == NPY_UNICODE) {
    const auto* characters = reinterpret_cast<const Py_UCS4*>(data);
    for (size /= 4; size > 0 && characters[size - 1] == 0;) --size;
    return own(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, characters, size));
  }
  auto* strings = reinterpret_cast<PyArray_StringDTypeObject*>(descr);
  npy_string_allocator* allocator = NpyString_acquire_allocator(strings);
  npy_static_string view = strings->default_string;
  const int status =
      NpyString_load(allocator, reinterpret_cast<const npy_packed_static_string*>(data), &view);
  const bool missing = status == 1 && strings->na_object != nullptr;
  PyObject* text = missing ? Py_NewRef(strings->has_nan_na ? Py_None : strings->na_object)
                   : status < 0
                       ? PyErr_NoMemory()
                       : PyUnicode_FromStringAndSize(view.buf, static_cast<Py_ssize_t>(view.size));
  NpyString_release_allocator(allocator);
  return own(text);
}

int cast_from_text(PyArrayMethod_Context* context, char* const* data, const npy_intp* n,
                   const npy_intp* strides, NpyAuxData*) {
  return guarded([&] {
    for (npy_intp i = 0; i < *n; ++i) {
      const Owned text = text_at(context->descriptors[0], data[0] + i * strides[0]);
      checked(set_item(context->descriptors[1], text.get(), data[1] + i * strides[1]));
    }
    return 0;
  });
}

int cast_to_text(PyArrayMethod_Context* context, char* const* data, const npy_intp* n,
                 const npy_intp* strides, NpyAuxData*) {
  return guarded([&] {
    const NarrowType& type = narrow_type_of(context->descriptors[0]);
    for (npy_intp i = 0; i < *n; ++i) {
      const Owned text = type.to_text(type.load(data[0] + i * strides[0]));
      checked(PyArray_Pack(context->descriptors[1], data[1] + i * strides[1], text.get()));
    }
    return 0;
  });
}

NPY_CASTING resolve_text_cast(PyArrayMethodObject_tag*, DType* const* dtypes,
                              PyArray_Descr* const* given, PyArray_Descr** chosen, npy_intp*) {
  constexpr npy_intp characters = 32;  // as for NumPy's own floats
  const int target = dtypes[1]->type_num;
  const bool fixed_width = target == NPY_STRING || target == NPY_UNICODE;
  const npy_intp width = target == NPY_UNICODE ? 4 * characters : characters;
  if (given[1] != nullptr) {
    chosen[1] = native(given[1]);
  } else if (fixed_width) {
    chosen[1] = PyArray_DescrNewFromType(target);
    if (chosen[1] != nullptr) PyDataType_SET_ELSIZE(chosen[1], width);
  } else {
    chosen[1] = PyArray_GetDefaultDescr(dtypes[1]);
  }
  if (chosen[1] == nullptr) return static_cast<NPY_CASTING>(-1);
  if ((chosen[0] = native(given[0])) == nullptr) {
    Py_CLEAR(chosen[1]);
    return static_cast<NPY_CASTING>(-1);
  }
  if (narrow_type_of(dtypes[1])) return NPY_UNSAFE_CASTING;
  return fixed_width && PyDataType_ELSIZE(chosen[1]) < width ? NPY_SAME_KIND_CASTING
                                                             : NPY_SAFE_CASTING;
}

}  // namespace

void add_text_casts(std::vector<Method>& casts) {
  constexpr int flags = NPY_METH_REQUIRES_PYAPI | NPY_METH_NO_FLOATINGPOINT_ERRORS;
  const auto add = [&](DType* from, DType* to, PyArrayMethod_StridedLoop* loop, int casting) {
    casts.push_back(Method("narrowfloat_text_cast", 1, {from, to},
                           {{NPY_METH_resolve_descriptors, slot(resolve_text_cast)},
                            {NPY_METH_strided_loop, slot(loop)}},
                           flags, casting));
  };
  for (DType* text : {&PyArray_BytesDType, &PyArray_UnicodeDType, &PyArray_StringDType}) {
    add(text, nullptr, cast_from_text, NPY_UNSAFE_CASTING);
    add(nullptr, text, cast_to_text, NPY_SAME_KIND_CASTING);
  }
}

}  // namespace narrowfloat::numpy
