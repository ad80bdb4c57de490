#include "numpy/loops/reductions.hpp"

#include <narrowfloat/formats.hpp>
#include <utility>

#include "runtime/reduce.hpp"
#include "runtime/wide_totals.hpp"

namespace narrowfloat::numpy {
namespace {

using runtime::Operand;

// A reduction runs on one thread from start to end. Keeping its totals here lets the copy loop
// find them, and spares an element-wise call the allocation of auxiliary data.
thread_local runtime::WideTotals* running_totals = nullptr;

// Spares every other call the look-up of the thread's variable.
std::atomic<int> reductions_running{0};

void end_reduction(NpyAuxData*) {
  if (reductions_running.load(std::memory_order_relaxed) == 0 || running_totals == nullptr) return;
  delete std::exchange(running_totals, nullptr);
  --reductions_running;
}

}  // namespace

std::optional<Flags> try_dependent_run(const Operation& operation,
                                       std::span<const Operand> operands, std::size_t n) {
  const Operand &before = operands[0], &terms = operands[1], &after = operands[2];
  if (before.stride != after.stride || terms.element.kind != Element::narrow) {
    return std::nullopt;
  }
  if (after.stride == 0) return runtime::reduce_into(operation, after.data, terms, n);
  return runtime::scan(operation, runtime::load_value(*after.element.codec, before.data), terms,
                       after, n);
}

Flags fold_wide(const Operation& operation, const Operand& out, const Operand& terms,
                std::size_t n) {
  if (running_totals == nullptr) running_totals = new runtime::WideTotals, ++reductions_running;
  return running_totals->fold_into(operation, out, terms, n);
}

NpyAuxData* reduction_scope() {
  static NpyAuxData scope{end_reduction, [](NpyAuxData* self) { return self; }, {}};
  return &scope;
}

void note_copy_during_reduction(const Operand& from, const Operand& to, std::size_t n) {
  if (reductions_running.load(std::memory_order_relaxed) == 0) return;
  if (running_totals != nullptr) running_totals->note_copy(from, to, n);
}

NPY_CASTING resolve_marking_out(PyArrayMethodObject_tag*, DType* const* dtypes,
                                PyArray_Descr* const* given, PyArray_Descr** chosen, npy_intp*) {
  static PyArray_Descr* twins[max_formats];
  const FloatType& type = *float_type_of(dtypes[0]);
  PyArray_Descr*& twin = twins[type.index];
  if (twin == nullptr && (twin = PyArray_DescrNew(type.descr())) == nullptr) {
    return static_cast<NPY_CASTING>(-1);
  }
  chosen[0] = new_reference(given[2] ? twin : type.descr());
  chosen[1] = new_reference(type.descr());
  chosen[2] = new_reference(type.descr());
  return NPY_NO_CASTING;
}

int get_identity(PyArrayMethod_Context* context, npy_bool, void* out) {
  return guarded([&] {
    const auto* ufunc = reinterpret_cast<PyUFuncObject*>(context->caller);
    double identity = ufunc->identity == PyUFunc_One ? 1 : 0;
    if (ufunc->identity == PyUFunc_IdentityValue && ufunc->identity_value != Py_None) {
      identity = PyFloat_AsDouble(ufunc->identity_value);
      if (PyErr_Occurred()) throw PythonError{};
    } else if (ufunc->identity != PyUFunc_One && ufunc->identity != PyUFunc_Zero) {
      return 0;
    }
    const Codec& codec = float_type_of(context->descriptors[0]).codec;
    const std::uint32_t code = codec.from_double(identity).code;
    runtime::store_code(codec, out, code);
    return codec.to_double(code) == identity ? 1 : 0;
  });
}

DType* accumulation_dtype(const FloatType& type) {
  return type.codec.format.reads_like(format_named("bfloat16")) ? type.dtype : &PyArray_FloatDType;
}

}  // namespace narrowfloat::numpy
