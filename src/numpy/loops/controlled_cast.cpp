// nf.cast and nf.round_to: casts that take rounding options, which NumPy's own cannot carry.
#include "numpy/arrays.hpp"
#include "numpy/bindings.hpp"
#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

namespace {

PyArrayObject* real_array(PyObject* value) {
  if (!PyArray_Check(value)) fail(PyExc_TypeError, "expected an array; got %R", Py_TYPE(value));
  auto* const array = reinterpret_cast<PyArrayObject*>(value);
  element_of_dtype(object(PyArray_DESCR(array)));
  return array;
}

// Both are in C order, and share no memory.
Flags cast_in_order(PyArrayObject* source, PyArrayObject* target,
                    const runtime::CastControl& control) {
  const auto n = static_cast<std::size_t>(PyArray_SIZE(source));
  const ReleaseGil released(n);
  const runtime::FpScope modes;
  const runtime::Operand operands[] = {contiguous_operand(source), contiguous_operand(target)};
  return runtime::convert_controlled(operands, n, control);
}

// `random` may be null.
Flags cast_by_iterator(PyArrayObject* source, PyArrayObject* random, PyArrayObject* target,
                       const runtime::CastControl& control) {
  const std::size_t count = random ? 3 : 2;
  PyArrayObject* arrays[] = {source, random ? random : target, target};
  // Random bits go by an element's place in C order, so that the layout cannot change them.
  const NPY_ORDER order =
      control.options.rounding == Rounding::stochastic ? NPY_CORDER : NPY_KEEPORDER;
  constexpr npy_uint32 each =
      NPY_ITER_NBO | NPY_ITER_NO_BROADCAST | NPY_ITER_OVERLAP_ASSUME_ELEMENTWISE;
  npy_uint32 operand_flags[] = {NPY_ITER_READONLY | each, NPY_ITER_READONLY | each, 0};
  operand_flags[count - 1] = NPY_ITER_WRITEONLY | each;
  std::unique_ptr<NpyIter, decltype([](NpyIter* owned) { NpyIter_Deallocate(owned); })> iterator(
      checked(NpyIter_MultiNew(static_cast<int>(count), arrays,
                               NPY_ITER_EXTERNAL_LOOP | NPY_ITER_BUFFERED | NPY_ITER_GROWINNER |
                                   NPY_ITER_ZEROSIZE_OK | NPY_ITER_COPY_IF_OVERLAP,
                               order, NPY_EQUIV_CASTING, operand_flags, nullptr)));
  if (NpyIter_GetIterSize(iterator.get()) == 0) return 0;

  NpyIter_IterNextFunc* next = checked(NpyIter_GetIterNext(iterator.get(), nullptr));
  char** data = NpyIter_GetDataPtrArray(iterator.get());
  const npy_intp* strides = NpyIter_GetInnerStrideArray(iterator.get());
  const npy_intp* length = NpyIter_GetInnerLoopSizePtr(iterator.get());
  PyArray_Descr** descrs = NpyIter_GetDescrArray(iterator.get());
  Flags flags = 0;
  {
    const ReleaseGil released(static_cast<std::size_t>(PyArray_SIZE(source)));
    const runtime::FpScope modes;
    std::uint64_t index = 0;
    do {
      const auto n = static_cast<std::size_t>(*length);
      runtime::Operand operands[3];
      for (std::size_t k = 0; k < count; ++k)
        operands[k] = operand_of(descrs[k], data[k], strides[k]);
      flags |= runtime::convert_controlled({operands, count}, n, control, index);
      index += n;
    } while (next(iterator.get()));
  }
  if (NpyIter_Deallocate(iterator.release()) != NPY_SUCCEED) throw PythonError{};
  return flags;
}

}  // namespace

PyObject* cast_to(PyObject* values, PyObject* target, const runtime::CastControl& control,
                  PyObject* random) {
  PyArrayObject* const source = real_array(values);
  const bool is_new = PyArray_DescrCheck(target);
  auto* const descr = reinterpret_cast<PyArray_Descr*>(target);
  Owned result = own(is_new ? PyArray_NewLikeArray(source, NPY_KEEPORDER, new_reference(descr), 0)
                            : Py_NewRef(target));
  PyArrayObject* const out = real_array(result.get());
  const bool in_order = is_new && !random && PyArray_ISCARRAY_RO(source) && PyArray_ISCARRAY(out);
  report("cast",
         in_order ? cast_in_order(source, out, control)
                  : cast_by_iterator(source, random ? real_array(random) : nullptr, out, control));
  return result.release();
}

}  // namespace narrowfloat::numpy
