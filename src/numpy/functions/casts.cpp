// Casts of short arrays, for which NumPy's search for a loop would take longer than the loop.
#include "numpy/loops/casts.hpp"
#include "numpy/functions/replacements.hpp"
#include "numpy/types/registry.hpp"
#include "numpy/types/rounding_context.hpp"

namespace narrowfloat::numpy {
namespace {

// Takes a dtype or a scalar type. Null for any other way to name a dtype, such as a string.
Owned descr_named_by(PyObject* dtype) {
  if (PyArray_DescrCheck(dtype)) return Owned(Py_NewRef(dtype));
  if (!PyType_Check(dtype)) return nullptr;
  auto* const scalar_type = reinterpret_cast<PyTypeObject*>(dtype);
  if (const NarrowType* ours = narrow_type_of_scalar_type(scalar_type))
    return Owned(Py_NewRef(ours->descr()));
  PyArray_Descr* descr = nullptr;
  if (PyType_IsSubtype(scalar_type, &PyGenericArrType_Type) &&
      !PyArray_DescrConverter(dtype, &descr))
    PyErr_Clear();  // NumPy will raise it again
  return Owned(object(descr));
}

}  // namespace

PyObject* try_astype(PyObject*, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
  if (count != 2 || names || !PyArray_CheckExact(arguments[0])) Py_RETURN_NOTIMPLEMENTED;
  auto* const source = reinterpret_cast<PyArrayObject*>(arguments[0]);
  const std::size_t n = element_count(source);
  if (n == 0 || n > short_work || !PyArray_ISCARRAY_RO(source) || live_rounding_modes != 0)
    Py_RETURN_NOTIMPLEMENTED;
  Owned named = descr_named_by(arguments[1]);
  auto* const descr = reinterpret_cast<PyArray_Descr*>(named.get());
  if (!named || !PyDataType_ISNOTSWAPPED(descr) || descr->type_num == PyArray_TYPE(source))
    Py_RETURN_NOTIMPLEMENTED;
  const auto from = element_of(PyArray_TYPE(source)), to = element_of(descr->type_num);
  if (!from || !to || from->is_complex()) Py_RETURN_NOTIMPLEMENTED;
  return guarded([&] {
    named.release();  // the new array takes it
    Owned result = own(PyArray_NewLikeArray(source, NPY_CORDER, descr, 0));
    const runtime::Operand in{PyArray_BYTES(source), PyArray_ITEMSIZE(source), *from};
    const runtime::Operand out{bytes_of(result), PyDataType_ELSIZE(descr), *to};
    const Flags flags = (runtime::FpScope(), cast_elements(in, out, n));
    if (can_raise_flags(*from, *to)) report("cast", flags);
    return result.release();
  });
}

}  // namespace narrowfloat::numpy
