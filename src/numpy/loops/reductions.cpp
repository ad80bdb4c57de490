#include "numpy/loops/reductions.hpp"

#include "runtime/reduce/reduce.hpp"

namespace narrowfloat::numpy {

std::optional<Flags> try_dependent_run(const Operation& operation, const FloatType& type,
                                       std::span<const runtime::Operand> operands, std::size_t n) {
  const runtime::Operand &before = operands[0], &terms = operands[1], &after = operands[2];
  if (before.stride != after.stride || terms.element.kind != Element::narrow ||
      before.element.kind != Element::narrow) {
    return std::nullopt;
  }
  runtime::Reduction reduction;
  reduction.terms = terms.data, reduction.term_element = terms.element;
  reduction.out = after.data, reduction.out_element = type.result_codec(operation);
  reduction.reduced.add({n, terms.stride, after.stride});
  reduction.operation = &operation;
  reduction.initial = runtime::load_value(type.codec, before.data);
  return after.stride == 0 ? runtime::reduce(reduction) : runtime::scan(reduction);
}

std::optional<double> identity_of(PyObject* callable) {
  const auto* ufunc = reinterpret_cast<PyUFuncObject*>(callable);
  if (ufunc->identity == PyUFunc_Zero) return 0;
  if (ufunc->identity == PyUFunc_One) return 1;
  if (ufunc->identity != PyUFunc_IdentityValue || ufunc->identity_value == Py_None)
    return std::nullopt;
  const double identity = PyFloat_AsDouble(ufunc->identity_value);
  if (PyErr_Occurred()) throw PythonError{};
  return identity;
}

int get_identity(PyArrayMethod_Context* context, npy_bool, void* out) {
  return guarded([&] {
    const std::optional<double> identity = identity_of(context->caller);
    if (!identity) return 0;
    const Codec& codec = float_type_of(context->descriptors[0]).codec;
    const std::uint32_t code = codec.from_double(*identity).code;
    runtime::store_code(codec, out, code);
    return codec.to_double(code) == *identity ? 1 : 0;
  });
}

}  // namespace narrowfloat::numpy
