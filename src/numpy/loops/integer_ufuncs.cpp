#include "numpy/loops/integer_ufuncs.hpp"

#include <algorithm>

#include "kernels/integer/interface.hpp"
#include "numpy/compat/internals.hpp"
#include "numpy/loops/reductions.hpp"
#include "numpy/method.hpp"
#include "runtime/dispatch.hpp"

namespace narrowfloat::numpy {
namespace {

using runtime::Operand;

auto integer_operations() { return runtime::kernels<IntegerKernels>().operations; }

const IntegerOperation* integer_operation(const Operation& operation) {
  const auto all = integer_operations();
  const auto found =
      std::ranges::find(all, std::string_view(operation.name), &IntegerOperation::name);
  return found == all.end() ? nullptr : &*found;
}

[[gnu::noinline]] int run(const IntegerOperation& operation, PyArrayMethod_Context* context,
                          char* const* data, npy_intp length, const npy_intp* strides) {
  return run_loop([&] {
    const Element element = narrow_type_of(context->descriptors[0]).element;
    const Operand operands[] = {{data[0], strides[0], element},
                                {data[1], strides[1], element},
                                {data[2], strides[2], element}};
    const auto kernel = [&](char* const* at, std::size_t count, std::size_t) {
      const auto bytes = [&](int k) { return reinterpret_cast<std::uint8_t*>(at[k]); };
      return operation.run(element, bytes(0), bytes(1), bytes(2), count);
    };
    const auto n = static_cast<std::size_t>(length);
    if (data[2] != data[0] + strides[0] || strides[2] != strides[0])
      return runtime::for_each_run(operands, 2, n, runtime::cost::streaming, kernel);
    // In a reduction or a scan, each result feeds the next.
    Flags flags = 0;
    for (std::size_t i = 0; i < n; ++i) {
      char* const at[] = {operands[0].at(i), operands[1].at(i), operands[2].at(i)};
      flags |= kernel(at, 1, 0);
    }
    return flags;
  });
}

template <std::size_t index>
int loop(PyArrayMethod_Context* context, char* const* data, const npy_intp* dimensions,
         const npy_intp* strides, NpyAuxData*) {
  return run(integer_operations()[index], context, data, dimensions[0], strides);
}

constexpr auto loops = []<std::size_t... index>(std::index_sequence<index...>) {
  return std::array{loop<index>...};
}(std::make_index_sequence<IntegerKernels::count>{});

int get_integer_identity(PyArrayMethod_Context* context, npy_bool, void* out) {
  return guarded([&]() -> int {
    const std::optional<double> identity = identity_of(context->caller);
    const int id = identity == 0 ? NPY_CONSTANT_zero : NPY_CONSTANT_one;
    return identity && narrow_type_of(context->descriptors[0]).get_constant(id, out);
  });
}

}  // namespace

void register_loops(const IntegerType& type) {
  for (std::size_t index = 0; const IntegerOperation& operation : integer_operations()) {
    PyObject* const ufunc = numpy_ufunc(operation.name);
    Method method(operation.name, 2,
                  {type.dtype, type.dtype, operation.compares ? &PyArray_BoolDType : type.dtype},
                  {{NPY_METH_strided_loop, slot(loops[index++])},
                   {NPY_METH_get_reduction_initial, slot(get_integer_identity)}},
                  identity_of(ufunc) ? NPY_METH_IS_REORDERABLE : 0);
    checked(PyUFunc_AddLoopFromSpec(ufunc, method.spec()));
  }
}

void choose_integer_loop(const Operation& operation, const IntegerType& type,
                         std::span<DType*> dtypes) {
  const IntegerOperation* const own = integer_operation(operation);
  const std::span inputs = dtypes.first(operation.inputs.size());
  // A Python int would wrap around on its way into the type, which a comparison must not see.
  const bool compares_python_int =
      own && own->compares && std::ranges::count(inputs, &PyArray_PyLongDType) != 0;
  for (DType*& dtype : inputs) {
    if (compares_python_int && dtype == &PyArray_PyLongDType) continue;
    dtype = own && !compares_python_int ? type.dtype : &PyArray_Int8DType;
  }
}

DType* reduction_dtype(const Operation& operation, const IntegerType& type) {
  if (operation.fold == Fold::sum || operation.fold == Fold::product)
    return type.format.is_signed ? &PyArray_Int64DType : &PyArray_UInt64DType;
  return integer_operation(operation) ? type.dtype : &PyArray_Int8DType;
}

}  // namespace narrowfloat::numpy
