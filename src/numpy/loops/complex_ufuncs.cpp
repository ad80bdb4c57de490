// Loops for the complex types: every ufunc that takes NumPy's complex numbers takes ours.
#include <algorithm>
#include <complex>
#include <map>
#include <utility>

#include "kernels/complex/interface.hpp"
#include "numpy/compat/internals.hpp"
#include "numpy/loops/reductions.hpp"
#include "numpy/loops/ufuncs.hpp"
#include "numpy/method.hpp"
#include "runtime/elementwise/elementwise.hpp"
#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::numpy {
namespace {

using runtime::Operand;

// How one ufunc runs on one type: by a kernel, or else by NumPy's own loop on wider numbers.
struct Plan {
  const Codec* codec;
  Fold fold;
  CodeKernel kernel;
  std::size_t kernel_items;  // in a number: 2 if the kernel is a real one, which takes each part
  PyUFuncGenericFunction wide_loop;
  void* wide_data;
  std::vector<Element> wide_elements;
};

// By the ufunc and the type number. Filled during import, and only read afterwards.
std::map<std::pair<PyObject*, int>, Plan> plans;

Flags run_kernel(const Plan& plan, std::span<const Operand> operands, std::size_t n) {
  return runtime::for_each_run(operands, operands.size() - 1, n, runtime::cost::table,
                               [&](char* const* data, std::size_t count, std::size_t) {
                                 return plan.kernel(*plan.codec, data, count * plan.kernel_items);
                               });
}

// NumPy's loops report through the processor's flags, and in no other way.
Flags call_wide_loop(const Plan& plan, char** data, npy_intp n, const npy_intp* strides) {
  PyUFunc_getfperr();  // which also clears them
  plan.wide_loop(data, &n, strides, plan.wide_data);
  return static_cast<Flags>(PyUFunc_getfperr()) &
         (flag::invalid | flag::overflow | flag::divide_by_zero);
}

Flags run_widened(const Plan& plan, std::span<const Operand> operands, std::size_t n) {
  constexpr std::size_t block = 512;
  alignas(64) char buffers[runtime::max_operands][block * sizeof(std::complex<double>)];
  Operand wide[runtime::max_operands];
  char* data[runtime::max_operands];
  npy_intp strides[runtime::max_operands];
  const std::size_t out = operands.size() - 1;
  for (std::size_t k = 0; k <= out; ++k) {
    strides[k] = static_cast<npy_intp>(plan.wide_elements[k].size());
    wide[k] = {buffers[k], strides[k], plan.wide_elements[k]};
  }
  const bool gives_truths = wide[out].element.family == Family::boolean;
  Flags flags = 0;
  for (std::size_t first = 0; first < n; first += block) {
    const std::size_t count = std::min(block, n - first);
    for (std::size_t k = 0; k <= out; ++k) data[k] = wide[k].data;
    for (std::size_t k = 0; k < out; ++k) runtime::convert(operands[k].from(first), wide[k], count);
    if (gives_truths) data[out] = operands[out].at(first), strides[out] = operands[out].stride;
    const Flags raised = call_wide_loop(plan, data, static_cast<npy_intp>(count), strides);
    if (!gives_truths)
      flags |= raised | runtime::convert(wide[out], operands[out].from(first), count);
  }
  return flags;
}

int loop(PyArrayMethod_Context* context, char* const* data, const npy_intp* dimensions,
         const npy_intp* strides, NpyAuxData*) {
  return run_loop([&] {
    const Plan& plan = plans.at({context->caller, context->descriptors[0]->type_num});
    const auto run = plan.kernel ? run_kernel : run_widened;
    const auto n = static_cast<std::size_t>(dimensions[0]);
    Operand storage[runtime::max_operands];
    const std::span operands(storage, plan.wide_elements.size());
    for (std::size_t k = 0; k < operands.size(); ++k)
      operands[k] = operand_of(context->descriptors[k], data[k], strides[k]);
    // In a reduction or a scan, each result is an input of the next.
    const bool is_chain = operands.size() == 3 && data[2] == data[0] + strides[0];
    if (!is_chain) return run(plan, operands, n);
    if (strides[2] == 0 && n != 0 && (plan.fold == Fold::maximum || plan.fold == Fold::minimum)) {
      const ComplexType& type = complex_type_of(context->descriptors[0]);
      operands[1] = operands[1].from(type.find_extreme(operands[1], n, plan.fold == Fold::minimum));
      return run(plan, operands, 1);
    }
    Flags flags = 0;
    for (std::size_t i = 0; i < n; ++i) {
      flags |= run(plan, operands, 1);
      for (Operand& operand : operands) operand = operand.from(1);
    }
    return flags;
  });
}

int get_complex_identity(PyArrayMethod_Context* context, npy_bool, void* out) {
  return guarded([&] {
    const std::optional<double> identity = identity_of(context->caller);
    if (!identity) return 0;
    const ComplexType& type = complex_type_of(context->descriptors[0]);
    type.store(out, type.part.codec.from_double(*identity).code);
    return 1;
  });
}

// The place of the narrowest complex loop among NumPy's own, or -1.
int find_wide_loop(const PyUFuncObject& ufunc) {
  for (int i = 0; i < ufunc.ntypes; ++i) {
    const char* types = ufunc.types + i * ufunc.nargs;
    if (std::all_of(types, types + ufunc.nin, [](char type) { return PyTypeNum_ISCOMPLEX(type); }))
      return i;
  }
  return -1;
}

void add_loop(const Operation& operation, const ComplexType& type) {
  PyObject* const callable = numpy_ufunc(operation.name);
  const auto& ufunc = *reinterpret_cast<PyUFuncObject*>(callable);
  const int place = find_wide_loop(ufunc);
  if (place < 0) return;

  const Codec& codec = type.part.codec;
  const std::string_view name = operation.name;
  const bool by_parts = name == "add" || name == "subtract" || name == "rint";
  Plan plan{&codec,
            operation.fold,
            by_parts ? operation.single_pass(codec)
                     : runtime::kernels<ComplexKernels>().find(name, codec),
            by_parts ? 2u : 1u,
            ufunc.functions[place],
            ufunc.data ? ufunc.data[place] : nullptr,
            {}};
  std::vector<DType*> dtypes;
  for (int k = 0; k < ufunc.nargs; ++k) {
    const Element wide = *element_of(ufunc.types[place * ufunc.nargs + k]);
    plan.wide_elements.push_back(wide);
    dtypes.push_back(wide.is_complex()   ? type.dtype
                     : wide.is_inexact() ? type.part.dtype
                                         : &PyArray_BoolDType);
  }
  plans.emplace(std::pair(callable, type.dtype->type_num), std::move(plan));

  std::vector<PyType_Slot> slots{{NPY_METH_get_loop, slot(always<loop>)}};
  const bool can_reduce = ufunc.nin == 2 && dtypes[2] == type.dtype;
  if (can_reduce) slots.push_back({NPY_METH_get_reduction_initial, slot(get_complex_identity)});
  Method method(operation.name, ufunc.nin, dtypes, slots,
                can_reduce && ufunc.identity != PyUFunc_None ? NPY_METH_IS_REORDERABLE : 0);
  checked(PyUFunc_AddLoopFromSpec(callable, method.spec()));
}

}  // namespace

void register_loops(const ComplexType& type) {
  for (const Operation& operation : runtime::operations()) {
    if (operation.doc == nullptr) add_loop(operation, type);
  }
}

void choose_complex_loop(PyObject* ufunc, const ComplexType& type, std::span<DType*> inputs) {
  // Without a loop, NumPy refuses the call as it does for complex64.
  const bool has_loop = plans.contains({ufunc, type.dtype->type_num});
  std::ranges::fill(inputs, has_loop ? type.dtype : &PyArray_CFloatDType);
}

}  // namespace narrowfloat::numpy
