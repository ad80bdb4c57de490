#include "numpy/compat/type_resolver.hpp"

#include "numpy/compat/publish.hpp"
#include "numpy/identity_map.hpp"
#include "numpy/types/promotion.hpp"

namespace narrowfloat::numpy {
namespace {

struct Resolver {
  PyUFunc_TypeResolutionFunc* original;
  std::string_view inputs, outputs;
};

IdentityMap<const Resolver*, 256> resolvers;

// `asked` is null, or has a dtype or None for each operand. Returns our type if `asked` names it
// for the result and names nothing for the inputs, and otherwise null.
const NarrowType* our_result_type(PyObject* asked, const Resolver& resolver) {
  const auto inputs = std::ssize(resolver.inputs);
  if (!asked || !PyTuple_Check(asked) || PyTuple_GET_SIZE(asked) <= inputs ||
      resolver.outputs[0] != 'x')
    return nullptr;
  for (Py_ssize_t k = 0; k < inputs; ++k) {
    if (PyTuple_GET_ITEM(asked, k) != Py_None) return nullptr;
  }
  PyObject* const result = PyTuple_GET_ITEM(asked, inputs);
  return PyArray_DescrCheck(result) ? narrow_type_of(NPY_DTYPE(result)) : nullptr;
}

int resolve(PyUFuncObject* ufunc, NPY_CASTING casting, PyArrayObject** operands, PyObject* asked,
            PyArray_Descr** chosen) {
  see_published();
  const Resolver& resolver = *resolvers.find(object(ufunc));
  const NarrowType* const type = our_result_type(asked, resolver);
  if (type == nullptr) return resolver.original(ufunc, casting, operands, asked, chosen);
  for (const std::string_view letters : {resolver.inputs, resolver.outputs}) {
    for (const char letter : letters)
      *chosen++ = new_reference(dtype_for_letter(letter, type->dtype)->singleton);
  }
  return 0;
}

}  // namespace

void accept_our_dtypes(PyObject* ufunc, std::string_view inputs, std::string_view outputs) {
  auto& field = reinterpret_cast<PyUFuncObject*>(ufunc)->type_resolver;
  if (field == nullptr || field == resolve) return;
  resolvers.set(ufunc, new Resolver{field, inputs, outputs});
  publish(field, &resolve);
}

}  // namespace narrowfloat::numpy
