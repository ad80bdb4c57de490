#include "numpy/compat/complex_parts.hpp"

#include "numpy/compat/internals.hpp"
#include "numpy/compat/publish.hpp"
#include "numpy/method.hpp"

namespace narrowfloat::numpy {
namespace {

constexpr int part_size = sizeof(std::uint16_t);

// Returns a new reference to the parts' descriptor, in the byte order of `whole`.
PyArray_Descr* part_descr(const PyArray_Descr* whole) {
  PyArray_Descr* const part = complex_type_of(whole).part.descr();
  return PyDataType_ISNOTSWAPPED(whole) ? new_reference(part)
                                        : PyArray_DescrNewByteorder(part, NPY_SWAP);
}

template <int k>
NPY_CASTING resolve_part(PyArrayMethodObject_tag*, DType* const*, PyArray_Descr* const* given,
                         PyArray_Descr** chosen, npy_intp* view_offset) {
  if ((chosen[1] = part_descr(given[0])) == nullptr) return static_cast<NPY_CASTING>(-1);
  chosen[0] = new_reference(given[0]);
  *view_offset = k * part_size;
  return NPY_NO_CASTING;
}

template <int k>
int copy_part(PyArrayMethod_Context*, char* const* data, const npy_intp* n, const npy_intp* strides,
              NpyAuxData*) {
  for (npy_intp i = 0; i < *n; ++i)
    std::memmove(data[1] + i * strides[1], data[0] + i * strides[0] + k * part_size, part_size);
  return 0;
}

template <int k>
void add_loop(const char* name, const ComplexType& type) {
  Method method(name, 1, {type.dtype, type.part.dtype},
                {{NPY_METH_resolve_descriptors, slot(resolve_part<k>)},
                 {NPY_METH_strided_loop, slot(copy_part<k>)}},
                NPY_METH_NO_FLOATINGPOINT_ERRORS);
  PyUFunc_LoopSlot loops[] = {{name, method.spec()}, {nullptr, nullptr}};
  checked(PyUFunc_AddLoopsFromSpecs(loops));
}

PyGetSetDef numpys[2];  // for the real part, and the imaginary

bool is_ours(PyObject* array) {
  return complex_type_of(NPY_DTYPE(PyArray_DESCR(reinterpret_cast<PyArrayObject*>(array))));
}

Owned view_of_part(PyObject* self, int k) {
  auto* array = reinterpret_cast<PyArrayObject*>(self);
  return own(PyArray_GetField(array, checked(part_descr(PyArray_DESCR(array))), k * part_size));
}

template <int k>
PyObject* get_part(PyObject* self, void* closure) {
  see_published();
  if (!is_ours(self)) return numpys[k].get(self, closure);
  return guarded([&] { return view_of_part(self, k).release(); });
}

template <int k>
int set_part(PyObject* self, PyObject* value, void* closure) {
  see_published();
  if (!is_ours(self) || value == nullptr) return numpys[k].set(self, value, closure);
  return guarded([&] {
    const Owned view = view_of_part(self, k);
    return PyArray_CopyObject(reinterpret_cast<PyArrayObject*>(view.get()), value);
  });
}

template <int k>
void replace(const char* name) {
  const Owned attribute = own(PyObject_GetAttrString(object(&PyArray_Type), name));
  if (!Py_IS_TYPE(attribute.get(), &PyGetSetDescr_Type))
    fail_to_support_numpy("ndarray.real and ndarray.imag are attributes written in C");
  PyGetSetDef*& definition = reinterpret_cast<PyGetSetDescrObject*>(attribute.get())->d_getset;
  static PyGetSetDef ours;
  if (definition == &ours) return;
  ours = numpys[k] = *definition;
  ours.get = get_part<k>;
  ours.set = set_part<k>;
  publish(definition, &ours);
}

}  // namespace

void register_parts(const ComplexType& type) {
  if (numpy_is_at_least(2, 5)) {
    add_loop<0>("real", type);
    add_loop<1>("imag", type);
  } else {
    replace<0>("real");
    replace<1>("imag");
  }
}

}  // namespace narrowfloat::numpy
