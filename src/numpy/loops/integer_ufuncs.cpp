// The ufuncs of narrow integers. Arithmetic keeps their type; the others give what int8 gives.
#include <algorithm>

#include "kernels/integer/interface.hpp"
#include "numpy/compat/internals.hpp"
#include "numpy/loops/reductions.hpp"
#include "numpy/loops/ufuncs.hpp"
#include "numpy/method.hpp"
#include "numpy/signals.hpp"
#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::numpy {
namespace {

using runtime::Operand;
using Result = IntegerOperation::Result;

auto integer_operations() { return runtime::kernels<IntegerKernels>().operations; }

// Null unless it is arithmetic or a comparison, whose other input is cast to the narrow type. The
// other loops serve only inputs that have that type already.
const IntegerOperation* integer_operation(const Operation& operation) {
  for (const IntegerOperation& each : integer_operations()) {
    if (each.name == std::string_view(operation.name) &&
        (each.result == Result::wrapped || each.result == Result::comparison))
      return &each;
  }
  return nullptr;
}

[[gnu::noinline]] int run(const IntegerOperation& operation, PyArrayMethod_Context* context,
                          char* const* data, npy_intp length, const npy_intp* strides) {
  return run_loop([&] {
    const Element element = narrow_type_of(context->descriptors[0]).element;
    Operand storage[runtime::max_operands];
    const std::span operands(storage, operation.inputs + operation.outputs());
    for (std::size_t k = 0; k < operands.size(); ++k) operands[k] = {data[k], strides[k], element};
    const auto kernel = [&](char* const* at, std::size_t count, std::size_t) {
      return operation.run(element, at, count);
    };
    const auto n = static_cast<std::size_t>(length);
    Flags flags = 0;
    if (operands.size() == 3 && data[2] == data[0] + strides[0] && strides[2] == strides[0]) {
      // In a reduction or a scan, each result feeds the next.
      for (std::size_t i = 0; i < n; ++i) {
        char* const at[] = {operands[0].at(i), operands[1].at(i), operands[2].at(i)};
        flags |= kernel(at, 1, 0);
      }
    } else {
      flags =
          runtime::for_each_run(operands, operation.inputs, n, runtime::cost::streaming, kernel);
    }
    if (flags & negative_exponent) {
      const HoldGil gil;
      fail(PyExc_ValueError, "Integers to negative integer powers are not allowed.");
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

void dot_rows(Element element, char* const* data, const npy_intp* dimensions,
              const npy_intp* strides) {
  const auto dot = runtime::kernels<IntegerKernels>().dot;
  const auto depth = static_cast<std::size_t>(dimensions[1]);
  std::size_t unchecked = 0;  // a look at the clock would slow short rows
  for (npy_intp row = 0; row < dimensions[0]; ++row) {
    const Operand a{data[0] + row * strides[0], strides[3], element},
        b{data[1] + row * strides[1], strides[4], element};
    std::uint32_t total = 0;
    const auto add_run = [&](char* const* at, std::size_t count, std::size_t) {
      total += dot(element, reinterpret_cast<std::uint8_t*>(at[0]),
                   reinterpret_cast<std::uint8_t*>(at[1]), count);
      if ((unchecked += count) >> 20) unchecked = 0, check_signals();
      return Flags{0};
    };
    // Pieces this short stay on one thread, as the total needs.
    for (std::size_t first = 0; first < depth; first += runtime::least_to_share) {
      const Operand factors[] = {a.from(first), b.from(first)};
      runtime::for_each_run(factors, 2, std::min(depth - first, runtime::least_to_share),
                            runtime::cost::streaming, add_run);
    }
    std::memcpy(data[2] + row * strides[2], &total, sizeof total);
  }
}

int vecdot_loop(PyArrayMethod_Context* context, char* const* data, const npy_intp* dimensions,
                const npy_intp* strides, NpyAuxData*) {
  return guarded([&] {
    check_signals();  // NumPy may make very many short calls for one product
    dot_rows(narrow_type_of(context->descriptors[0]).element, data, dimensions, strides);
    return 0;
  });
}

DType* result_dtype(Result result, const IntegerType& type) {
  switch (result) {
    case Result::wrapped: return type.dtype;
    case Result::comparison:
    case Result::truth: return &PyArray_BoolDType;
    case Result::uint8: return &PyArray_UInt8DType;
    default: return &PyArray_Int8DType;
  }
}

}  // namespace

void register_loops(const IntegerType& type) {
  for (std::size_t index = 0; const IntegerOperation& operation : integer_operations()) {
    PyObject* const ufunc = numpy_ufunc(operation.name);
    std::vector<DType*> dtypes(operation.inputs, type.dtype);
    dtypes.insert(dtypes.end(), operation.outputs(), result_dtype(operation.result, type));
    std::vector<PyType_Slot> slots{{NPY_METH_strided_loop, slot(loops[index++])}};
    int flags = operation.may_raise ? 0 : NPY_METH_NO_FLOATINGPOINT_ERRORS;
    if (operation.result == Result::wrapped) {
      slots.push_back({NPY_METH_get_reduction_initial, slot(get_integer_identity)});
      if (identity_of(ufunc)) flags |= NPY_METH_IS_REORDERABLE;
    }
    Method method(operation.name, static_cast<int>(operation.inputs), dtypes, slots, flags);
    checked(PyUFunc_AddLoopFromSpec(ufunc, method.spec()));
  }
  Method vecdot("vecdot", 2, {type.dtype, type.dtype, &PyArray_Int32DType},
                {{NPY_METH_strided_loop, slot(vecdot_loop)}}, NPY_METH_NO_FLOATINGPOINT_ERRORS);
  checked(PyUFunc_AddLoopFromSpec(numpy_ufunc("vecdot"), vecdot.spec()));
}

void choose_integer_loop(const Operation& operation, const IntegerType& type,
                         std::span<DType*> dtypes) {
  const IntegerOperation* const own = integer_operation(operation);
  const std::span inputs = dtypes.first(operation.inputs.size());
  // A Python int would wrap around on its way into the type, which a comparison must not see.
  const bool compares_python_int = own && own->result == Result::comparison &&
                                   std::ranges::count(inputs, &PyArray_PyLongDType) != 0;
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
