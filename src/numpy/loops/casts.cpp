#include "numpy/loops/casts.hpp"

#include <algorithm>
#include <cmath>

#include "numpy/loops/twins.hpp"
#include "numpy/types/float/type.hpp"
#include "numpy/types/promotion.hpp"
#include "numpy/types/rounding_context.hpp"
#include "runtime/elementwise/definition.hpp"
#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::numpy {
namespace {

using runtime::Operand;

PyObject* complex_warning;

// For casting="same_value". A null `b` stands for zeros.
void require_same_values(const Operand& a, const Operand* b, std::size_t n) {
  double x[runtime::double_block], y[runtime::double_block] = {};
  for (std::size_t first = 0; first < n; first += runtime::double_block) {
    const std::size_t count = std::min(runtime::double_block, n - first);
    runtime::read_doubles(a.from(first), x, count);
    if (b != nullptr) runtime::read_doubles(b->from(first), y, count);
    for (std::size_t i = 0; i < count; ++i) {
      if (x[i] == y[i] || (std::isnan(x[i]) && std::isnan(y[i]))) continue;
      const HoldGil gil;
      fail(PyExc_ValueError, "could not cast 'same_value': %R would become %R",
           own(PyFloat_FromDouble(x[i])).get(), own(PyFloat_FromDouble(y[i])).get());
    }
  }
}

// `mode` is null, or holds a rounding mode.
int cast_loop(PyArrayMethod_Context* context, char* const* data, const npy_intp* dimensions,
              const npy_intp* strides, NpyAuxData* mode) {
  return run_loop([&] {
    PyArray_Descr* const* descrs = context->descriptors;
    const Operand from = operand_of(descrs[0], data[0], strides[0]);
    const Operand to = operand_of(descrs[1], data[1], strides[1]);
    const auto n = static_cast<std::size_t>(dimensions[0]);
    const Flags flags =
        mode ? runtime::convert_rounded(from, to, n, mode_in(mode)) : cast_elements(from, to, n);
    if (context->flags & NPY_SAME_VALUE_CONTEXT_FLAG) {
      require_same_values(from, &to, n);
      const Operand imaginary = to.component(1);
      if (from.element.is_complex())
        require_same_values(from.component(1), to.element.is_complex() ? &imaginary : nullptr, n);
    }
    return flags;
  });
}

int get_cast_loop(PyArrayMethod_Context* context, int aligned, int move, const npy_intp* strides,
                  PyArrayMethod_StridedLoop** loop, NpyAuxData** auxdata,
                  NPY_ARRAYMETHOD_FLAGS* flags) {
  return guarded([&] {
    const Element from = *element_of(context->descriptors[0]),
                  to = *element_of(context->descriptors[1]);
    if (from.is_complex() && !to.is_complex() && to.family != Family::boolean) {
      checked(PyErr_WarnEx(complex_warning,
                           "Casting complex values to real discards the imaginary part", 1));
    }
    // NumPy's check for flags takes longer than a short cast.
    const auto choose = can_raise_flags(from, to)
                            ? always<cast_loop>
                            : always<cast_loop, NPY_METH_NO_FLOATINGPOINT_ERRORS>;
    choose(context, aligned, move, strides, loop, auxdata, flags);
    // NumPy promotes operands by casts that lose nothing, so those must not saturate or flush.
    SharedMode mode = current_rounding_mode();
    if (mode && float_type_of(NPY_DTYPE(context->descriptors[1])) && !holds_all(to, from))
      *auxdata = as_auxdata(std::move(mode));
    return 0;
  });
}

template <class Code, bool swaps>
[[gnu::noinline]] int copy_in_blocks(PyArrayMethod_Context* context, char* const* data,
                                     const npy_intp* dimensions, const npy_intp* strides,
                                     NpyAuxData*) {
  return guarded([&] {
    const Element& element = narrow_type_of(context->descriptors[0]).element;
    const Operand operands[] = {{data[0], strides[0], element}, {data[1], strides[1], element}};
    const auto n = static_cast<std::size_t>(dimensions[0]);
    runtime::for_each_run(operands, 1, n, runtime::cost::streaming,
                          [&](char* const* block, std::size_t count, std::size_t) {
                            if (swaps)
                              runtime::kernels<CopyKernels>().swap_bytes(
                                  block[0], block[1], count * element.components);
                            else
                              std::memmove(block[1], block[0], count * sizeof(Code));
                            return Flags{0};
                          });
    return 0;
  });
}

// NumPy calls this for each row of an operand that it buffers, so a row must cost little to start.
template <class Code>
int copy_loop(PyArrayMethod_Context* context, char* const* data, const npy_intp* dimensions,
              const npy_intp* strides, NpyAuxData*) {
  const char* from = data[0];
  char* to = data[1];
  const npy_intp from_stride = strides[0], to_stride = strides[1];
  auto n = static_cast<std::size_t>(dimensions[0]);
  // A scattered target gains nothing from vectors.
  if (n < 32 || to_stride != sizeof(Code)) {
    for (; n-- > 0; from += from_stride, to += to_stride) std::memmove(to, from, sizeof(Code));
  } else if (from_stride == 0 && n <= runtime::least_to_share) {
    runtime::kernels<CopyKernels>().gather(from, 0, to, n, sizeof(Code));
  } else {
    return copy_in_blocks<Code, false>(context, data, dimensions, strides, nullptr);
  }
  return 0;
}

int get_copy_loop(PyArrayMethod_Context* context, int, int, const npy_intp*,
                  PyArrayMethod_StridedLoop** loop, NpyAuxData** auxdata,
                  NPY_ARRAYMETHOD_FLAGS* flags) {
  PyArray_Descr* const* descrs = context->descriptors;
  const bool swaps = PyDataType_ISNOTSWAPPED(descrs[0]) != PyDataType_ISNOTSWAPPED(descrs[1]);
  switch (PyDataType_ELSIZE(descrs[0])) {
    case 1: *loop = copy_loop<std::uint8_t>; break;
    case 2: *loop = swaps ? copy_in_blocks<std::uint16_t, true> : copy_loop<std::uint16_t>; break;
    default: *loop = swaps ? copy_in_blocks<std::uint32_t, true> : copy_loop<std::uint32_t>;
  }
  *auxdata = nullptr;
  *flags = NPY_METH_NO_FLOATINGPOINT_ERRORS;
  return 0;
}

NPY_CASTING resolve_copy(PyArrayMethodObject_tag*, DType* const*, PyArray_Descr* const* given,
                         PyArray_Descr** chosen, npy_intp* view_offset) {
  if ((chosen[1] = given[1] ? new_reference(given[1]) : native(given[0])) == nullptr) {
    return static_cast<NPY_CASTING>(-1);
  }
  chosen[0] = new_reference(given[0]);
  const bool swaps = PyDataType_ISNOTSWAPPED(chosen[0]) != PyDataType_ISNOTSWAPPED(chosen[1]);
  if (!swaps) *view_offset = 0;
  return static_cast<NPY_CASTING>((swaps ? NPY_EQUIV_CASTING : NPY_NO_CASTING) |
                                  NPY_SAME_VALUE_CASTING_FLAG);
}

// NumPy's order of kinds: a cast up it, or within one, is "same_kind".
int kind_rank(Element element) {
  if (element.is_inexact()) return element.is_complex() ? 4 : 3;
  return element.is_integer() ? 1 + element.is_signed : 0;
}

NPY_CASTING safety_of(Element from, Element to) {
  if (holds_all(to, from)) return NPY_SAFE_CASTING;
  return kind_rank(from) <= kind_rank(to) ? NPY_SAME_KIND_CASTING : NPY_UNSAFE_CASTING;
}

}  // namespace

Flags cast_elements(const Operand& from, const Operand& to, std::size_t n) {
  if (!to.element.is_integer()) return runtime::convert(from, to, n);
  if (from.element.is_inexact()) return runtime::convert(from, to, n, {Rounding::toward_zero});
  return runtime::wrap_integers(from, to, n), 0;
}

std::vector<Method> casts_of(const NarrowType& type) {
  if (!complex_warning)
    complex_warning = import_from("numpy.exceptions", "ComplexWarning").release();
  std::vector<Method> casts;
  casts.push_back(Method("narrowfloat_copy", 1, {nullptr, nullptr},
                         {{NPY_METH_resolve_descriptors, slot(resolve_copy)},
                          {NPY_METH_get_loop, slot(get_copy_loop)}},
                         NPY_METH_SUPPORTS_UNALIGNED | NPY_METH_NO_FLOATINGPOINT_ERRORS,
                         NPY_EQUIV_CASTING | NPY_SAME_VALUE_CASTING_FLAG));

  const auto add = [&](DType* from, DType* to, int casting) {
    casts.push_back(Method("narrowfloat_cast", 1, {from, to},
                           {{NPY_METH_get_loop, slot(get_cast_loop)}}, NPY_METH_SUPPORTS_UNALIGNED,
                           casting | NPY_SAME_VALUE_CASTING_FLAG));
  };
  const auto add_both_ways = [&](DType* other) {
    if (other == twin_of(type)) return add_twin_casts(casts, other, get_cast_loop);
    const Element ours = type.element, theirs = *element_of(other->type_num);
    add(nullptr, other, safety_of(ours, theirs));
    add(other, nullptr, safety_of(theirs, ours));
  };
  for (DType* other : other_numeric_dtypes()) add_both_ways(other);
  for (const NarrowType* other : narrow_types()) add_both_ways(other->dtype);
  add_text_casts(casts);
  return casts;
}

}  // namespace narrowfloat::numpy
