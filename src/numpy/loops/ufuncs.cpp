#include "numpy/loops/ufuncs.hpp"

#include <algorithm>
#include <narrowfloat/formats.hpp>

#include "numpy/compat/internals.hpp"
#include "numpy/compat/type_resolver.hpp"
#include "numpy/loops/reductions.hpp"
#include "numpy/method.hpp"
#include "numpy/types/private_dtype.hpp"
#include "numpy/types/promotion.hpp"
#include "numpy/types/rounding_context.hpp"
#include "runtime/elementwise/elementwise.hpp"

namespace narrowfloat::numpy {
namespace {

using runtime::Operand;

std::vector<PyObject*> ufuncs;  // by operation

// In a reduction or a scan, each result is the first input of the next element.
bool is_dependent_run(const Operation& operation, std::span<const Operand> operands,
                      std::size_t n) {
  return n > 1 && operands.size() == 3 && operands[2].data == operands[0].at(1) &&
         operation.inputs == "xx" && operation.outputs == "x";
}

std::optional<Flags> try_rounded(const Operation& operation, std::span<const Operand> operands,
                                 std::size_t n, runtime::RoundingMode& mode) {
  if (const Operation* simpler = runtime::simpler_power(operation, operands))
    return runtime::apply_rounded(*simpler, std::array{operands[0], operands[2]}, n, mode);
  if (!runtime::follows_rounding_mode(operation)) return std::nullopt;
  if (!is_dependent_run(operation, operands, n))
    return runtime::apply_rounded(operation, operands, n, mode);
  Flags flags = 0;
  for (std::size_t i = 0; i < n; ++i) {
    const Operand one_step[] = {operands[0].from(i), operands[1].from(i), operands[2].from(i)};
    flags |= runtime::apply_rounded(operation, one_step, 1, mode);
  }
  return flags;
}

// `mode` is null, or holds a rounding mode.
[[gnu::noinline]] int run(std::size_t index, PyArrayMethod_Context* context, char* const* data,
                          npy_intp length, const npy_intp* strides, NpyAuxData* mode) {
  return run_loop([&] {
    const Operation& operation = runtime::operations()[index];
    const auto n = static_cast<std::size_t>(length);
    const std::size_t count = operation.inputs.size() + operation.outputs.size();
    Operand storage[runtime::max_operands];
    const std::span operands(storage, count);
    const FloatType* type = nullptr;
    for (std::size_t k = 0; k < count; ++k) {
      PyArray_Descr* descr = context->descriptors[k];
      if (descr->type_num >= NPY_USERDEF) {
        type = &float_type_of(descr);
        operands[k] = {data[k], strides[k], type->codec};
      } else {
        // A Python scalar may arrive repeated in a buffer.
        operands[k] = operand_of(descr, data[k], descr->type_num < 0 ? 0 : strides[k]);
      }
    }
    if (type == nullptr) {
      // One of our own ufuncs, on NumPy's floats: any format with inf and NaN judges its flags.
      static constexpr Codec ieee{format_named("bfloat16")};
      return runtime::apply_definition(operation, ieee, operands, n);
    }
    if (mode != nullptr) {
      if (const auto flags = try_rounded(operation, operands, n, mode_in(mode))) return *flags;
    }
    if (is_dependent_run(operation, operands, n)) {
      if (const auto flags = try_dependent_run(operation, *type, operands, n)) return *flags;
    }
    return runtime::apply(operation, *type, operands, n);
  });
}

// NumPy tells a loop nothing that is quick to map to our operation, so each has its own entries.
template <std::size_t index>
int loop(PyArrayMethod_Context* context, char* const* data, const npy_intp* dimensions,
         const npy_intp* strides, NpyAuxData* mode) {
  return run(index, context, data, dimensions[0], strides, mode);
}

[[gnu::noinline]] int attach_rounding_mode(NpyAuxData** auxdata) {
  return guarded([&] {
    if (SharedMode mode = current_rounding_mode()) *auxdata = as_auxdata(std::move(mode));
    return 0;
  });
}

template <std::size_t index>
int get_loop(PyArrayMethod_Context* context, int aligned, int move, const npy_intp* strides,
             PyArrayMethod_StridedLoop** out_loop, NpyAuxData** auxdata,
             NPY_ARRAYMETHOD_FLAGS* flags) {
  always<loop<index>>(context, aligned, move, strides, out_loop, auxdata, flags);
  return live_rounding_modes == 0 ? 0 : attach_rounding_mode(auxdata);
}

struct Entries {
  PyArrayMethod_GetLoop *plain, *quiet;
};
constexpr auto entries = []<std::size_t... index>(std::index_sequence<index...>) {
  return std::array{
      Entries{get_loop<index>, always<loop<index>, NPY_METH_NO_FLOATINGPOINT_ERRORS>}...};
}(std::make_index_sequence<runtime::max_operations>{});

std::vector<DType*> signature_for(const Operation& operation, DType* floats) {
  std::vector<DType*> dtypes;
  for (const std::string_view letters : {operation.inputs, operation.outputs}) {
    for (const char letter : letters) dtypes.push_back(dtype_for_letter(letter, floats));
  }
  return dtypes;
}

Method method_for(std::size_t index, const std::vector<DType*>& dtypes) {
  const Operation& operation = runtime::operations()[index];
  const bool can_reduce = dtypes.size() == 3 && std::ranges::count(dtypes, dtypes[0]) == 3 &&
                          operation.inputs.size() == 2;
  // NumPy's check for flags is a quarter of a short call.
  const FloatType* const type = float_type_of(dtypes[0]);
  const bool changes_only_sign = operation.role == Role::selects && operation.inputs == "x" &&
                                 type && type->codec.format.is_signed();
  const bool raises_nothing =
      operation.outputs == "?" || changes_only_sign || (can_reduce && is_extreme(operation.fold));
  std::vector<PyType_Slot> slots{
      {NPY_METH_get_loop, slot(raises_nothing ? entries[index].quiet : entries[index].plain)}};
  int flags = 0;
  if (can_reduce) {
    slots.push_back({NPY_METH_get_reduction_initial, slot(get_identity)});
    if (reinterpret_cast<PyUFuncObject*>(ufuncs[index])->identity != PyUFunc_None) {
      flags |= NPY_METH_IS_REORDERABLE;
    }
  }
  return Method(operation.name, static_cast<int>(operation.inputs.size()), dtypes, slots, flags);
}

bool is_integer(const DType* dtype) {
  return dtype == &PyArray_PyLongDType || integer_type_of(dtype) ||
         (dtype->singleton &&
          (PyDataType_ISINTEGER(dtype->singleton) || PyDataType_ISBOOL(dtype->singleton)));
}

// The DType that the operation is carried out in; null leaves the choice to NumPy.
DType* working_dtype(const Operation& operation, DType* const* given) {
  const std::size_t inputs = operation.inputs.size();
  if (operation.inputs.ends_with('l') && !is_integer(given[inputs - 1])) return nullptr;
  if (given[inputs] != nullptr && operation.outputs[0] == 'x') return given[inputs];  // dtype=
  if (given[0] == nullptr && integer_type_of(given[1]))
    return reduction_dtype(operation, *integer_type_of(given[1]));
  // A reduction that NumPy drives keeps its totals in the result's dtype, and a narrow one stalls.
  if (given[0] == nullptr) {
    if (operation.role != Role::computes) return given[1];
    return complex_type_of(given[1]) ? &PyArray_CFloatDType : &PyArray_FloatDType;
  }
  return common_numeric_dtype(
      {given, static_cast<std::size_t>(std::ranges::count(operation.inputs, 'x'))});
}

// On this error, and no other, `x == "text"` gives False. Objects are left to NumPy's fallback.
void refuse_to_compare(PyObject* ufunc, const Operation& operation, DType* const* dtypes) {
  if (operation.outputs != "?" || operation.inputs.size() != 2 ||
      std::count(dtypes, dtypes + 2, &PyArray_ObjectDType) != 0)
    return;
  if (dtypes[0] && dtypes[0]->flags & dtypes[1]->flags & NPY_DT_NUMERIC) {
    fail(PyExc_TypeError, "cannot compare %R with %R: no dtype holds both", dtypes[0], dtypes[1]);
  }
  fail_for_want_of_loop(ufunc, dtypes[0], dtypes[1]);
}

// NumPy caches the answer by `given`, which holds the fixed part of the signature too.
int promote(PyObject* ufunc, DType* const* given, DType* const*, DType** promoted) {
  return guarded([&] {
    const auto index = static_cast<std::size_t>(std::ranges::find(ufuncs, ufunc) - ufuncs.begin());
    const Operation& operation = runtime::operations()[index];
    const std::size_t inputs = operation.inputs.size();
    std::vector<DType*> dtypes(given, given + inputs + operation.outputs.size());

    DType* working = working_dtype(operation, given);
    if (operation.doc && (working == &PyArray_HalfDType || integer_type_of(working)))
      working = &PyArray_FloatDType;
    if (float_type_of(working)) {
      dtypes = signature_for(operation, working);
      for (std::size_t k = 0; k < inputs; ++k) {
        if (dtypes[k] == working && is_python_scalar(given[k])) dtypes[k] = python_scalar_dtype();
      }
      if (dtypes != signature_for(operation, working))
        add_loop_once(ufunc, method_for(index, dtypes).spec());
    } else if (const IntegerType* integers = integer_type_of(working)) {
      choose_integer_loop(operation, *integers, dtypes);
    } else if (const ComplexType* numbers = complex_type_of(working)) {
      choose_complex_loop(ufunc, *numbers, std::span(dtypes).first(inputs));
    } else if (working != nullptr) {
      std::copy_n(signature_for(operation, working).begin(), inputs, dtypes.begin());
    } else {
      refuse_to_compare(ufunc, operation, given);
    }
    std::ranges::transform(dtypes, promoted, new_reference<DType>);
    return 0;
  });
}

// For our own ufuncs on NumPy's types: float32 where that holds them, else float64.
int promote_builtin(PyObject* ufunc, DType* const* given, DType* const*, DType** promoted) {
  return guarded([&] {
    const int inputs = reinterpret_cast<PyUFuncObject*>(ufunc)->nin;
    if (given[inputs] && narrow_type_of(given[inputs]) && !float_type_of(given[inputs]))
      fail(PyExc_TypeError, "%R gives only floats; got dtype=%R", ufunc, given[inputs]->singleton);
    std::vector<DType*> dtypes(given, given + inputs);
    if (!std::ranges::all_of(dtypes, is_python_scalar)) dtypes.push_back(&PyArray_FloatDType);
    const Owned common =
        own(given[inputs] ? new_reference(given[inputs])
                          : PyArray_PromoteDTypeSequence(std::ssize(dtypes), dtypes.data()));
    auto* working = reinterpret_cast<DType*>(common.get());
    if (is_python_scalar(working)) working = &PyArray_DoubleDType;
    for (int k = 0; k <= inputs; ++k) promoted[k] = new_reference(working);
    return 0;
  });
}

void create_ufunc(std::size_t index, PyObject* own_ufuncs) {
  const Operation& operation = runtime::operations()[index];
  const auto inputs = static_cast<int>(operation.inputs.size());
  PyObject* ufunc = ufuncs[index] = checked(PyUFunc_FromFuncAndData(
      nullptr, nullptr, nullptr, 0, inputs, 1, PyUFunc_None, operation.name, operation.doc, 0));
  for (DType* floats : {&PyArray_FloatDType, &PyArray_DoubleDType}) {
    checked(
        PyUFunc_AddLoopFromSpec(ufunc, method_for(index, signature_for(operation, floats)).spec()));
  }
  add_promoters(ufunc, promote);
  const Owned anything = own(PySequence_Repeat(own(PyTuple_Pack(1, Py_None)).get(), inputs + 1));
  checked(PyUFunc_AddPromoter(
      ufunc, anything.get(),
      own(PyCapsule_New(slot(promote_builtin), "numpy._ufunc_promoter", nullptr)).get()));
  // With these it pickles, by name.
  checked(
      PyObject_SetAttrString(ufunc, "__module__", own(PyUnicode_FromString("narrowfloat")).get()));
  checked(PyObject_SetAttrString(ufunc, "__qualname__",
                                 own(PyUnicode_FromString(operation.name)).get()));
  checked(PyDict_SetItemString(own_ufuncs, operation.name, ufunc));
}

}  // namespace

void prepare_ufuncs(PyObject* own_ufuncs) {
  const auto operations = runtime::operations();
  if (operations.size() > runtime::max_operations) fail(PyExc_SystemError, "raise max_operations");
  ufuncs.resize(operations.size());
  for (std::size_t index = 0; index < operations.size(); ++index) {
    if (operations[index].doc != nullptr) {
      create_ufunc(index, own_ufuncs);
    } else {
      ufuncs[index] = numpy_ufunc(operations[index].name);
      // NumPy's own promoter serves the logical functions: it makes booleans of any mixture.
      if (operations[index].inputs != "xx" ||
          !std::string_view(operations[index].name).starts_with("logical_"))
        add_promoters(ufuncs[index], promote);
      accept_our_dtypes(ufuncs[index], operations[index].inputs, operations[index].outputs);
    }
  }
}

const Operation* operation_of(PyObject* ufunc) {
  const auto found = std::ranges::find(ufuncs, ufunc);
  return found == ufuncs.end() ? nullptr : &runtime::operations()[found - ufuncs.begin()];
}

void register_loops(const FloatType& type) {
  for (std::size_t index = 0; index < ufuncs.size(); ++index) {
    Method method = method_for(index, signature_for(runtime::operations()[index], type.dtype));
    checked(PyUFunc_AddLoopFromSpec(ufuncs[index], method.spec()));
  }
}

}  // namespace narrowfloat::numpy
