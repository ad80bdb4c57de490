#include "numpy/types/integer/type.hpp"

#include <algorithm>

#include "kernels/integer/interface.hpp"
#include "numpy/types/array_functions.hpp"
#include "numpy/types/promotion.hpp"
#include "numpy/types/scalar.hpp"
#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::numpy {
namespace {

using Byte = std::uint8_t;

IntegerFormat format_of(void* array) {
  return narrow_type_of(descr_of(array)).element.integer_format();
}

int compare(const void* a, const void* b, void* array) {
  const IntegerFormat format = format_of(array);
  return format.decode(*static_cast<const Byte*>(a)) - format.decode(*static_cast<const Byte*>(b));
}

template <bool wants_most>
int arg_extreme(void* data, npy_intp n, npy_intp* index, void* array) {
  const Element element = narrow_type_of(descr_of(array)).element;
  const IntegerFormat format = element.integer_format();
  const auto extremes = runtime::kernels<IntegerKernels>().extremes;
  const auto* codes = static_cast<const Byte*>(data);
  // With so few values, the type's own limit usually turns up early, and ends the search.
  const int unbeatable = wants_most ? format.max() : format.min();
  constexpr npy_intp block = 256;
  int best = format.decode(codes[0]);
  npy_intp place = 0;
  for (npy_intp first = 0; first < n && best != unbeatable; first += block) {
    const IntegerExtremes found =
        extremes(element, codes + first, static_cast<std::size_t>(std::min(block, n - first)));
    if (wants_most ? found.most > best : found.least < best)
      best = wants_most ? found.most : found.least, place = first;
  }
  while (place < n - 1 && format.decode(codes[place]) != best) ++place;
  *index = place;
  return 0;
}

// np.arange has set the first two elements.
int fill_progression(void* data, npy_intp n, void* array) {
  const IntegerFormat format = format_of(array);
  auto* codes = static_cast<Byte*>(data);
  for (npy_intp i = 2; i < n; ++i) codes[i] = format.encode(codes[i - 1] + codes[1] - codes[0]);
  return 0;
}

}  // namespace

// An integer wraps around, as in a cast. Anything else is truncated, and must then fit.
Encoded<std::uint32_t> IntegerType::from_python(PyObject* value) const {
  const Owned whole = own(PyNumber_Long(value));
  if (!PyLong_Check(value) && !PyArray_IsScalar(value, Integer) && !PyArray_IsScalar(value, Bool)) {
    int overflowed;
    const auto small = PyLong_AsLongLongAndOverflow(whole.get(), &overflowed);
    if (overflowed || small < format.min() || small > format.max()) {
      fail(PyExc_OverflowError, "%R is out of range for %s, which holds %d to %d", value,
           format.name, format.min(), format.max());
    }
  }
  return {format.encode(PyLong_AsUnsignedLongLongMask(whole.get())), 0};
}

Owned IntegerType::to_python(std::uint32_t code) const {
  return own(PyLong_FromLong(format.decode(static_cast<Byte>(code))));
}

Owned IntegerType::to_text(std::uint32_t code) const {
  return own(PyObject_Str(to_python(code).get()));
}

NarrowType::ScalarClass IntegerType::scalar_class() const {
  ScalarClass described = real_scalar_class(format.is_signed ? &PySignedIntegerArrType_Type
                                                             : &PyUnsignedIntegerArrType_Type);
  described.doc = "An integer type that holds " + std::to_string(format.min()) + " to " +
                  std::to_string(format.max()) + ". Usable as a dtype.";
  // np.integer has this method itself; Python's int has it only from 3.12 on.
  std::erase_if(described.methods,
                [](PyMethodDef method) { return method.ml_name == std::string("is_integer"); });
  const auto as_int = std::ranges::find(described.slots, Py_nb_int, &PyType_Slot::slot)->pfunc;
  described.slots.push_back({Py_nb_index, as_int});
  described.slots.push_back({Py_tp_richcompare, slot(PyGenericArrType_Type.tp_richcompare)});
  return described;
}

void IntegerType::describe(PyArray_DescrProto& prototype) const {
  // Other libraries would take one byte of kind 'i' for int8, and misread every negative value.
  prototype.kind = 'V';
  prototype.type = 'E';
  PyArray_ArrFuncs& functions = *prototype.f;
  functions.compare = compare;
  functions.argmax = arg_extreme<true>;
  functions.argmin = arg_extreme<false>;
  functions.fill = fill_progression;
}

bool IntegerType::get_constant(int id, void* out) const {
  const auto exactly = [&](int value) {
    store(out, format.encode(static_cast<std::uint64_t>(value)));
    return value <= format.max();
  };
  switch (id) {
    case NPY_CONSTANT_zero: return exactly(0);
    case NPY_CONSTANT_one: return exactly(1);
    case NPY_CONSTANT_minimum_finite: return exactly(format.min());
    case NPY_CONSTANT_maximum_finite: return exactly(format.max());
    default: return false;
  }
}

// A narrow integer keeps its dtype with a Python int, and with a bool if it can hold 1. Otherwise
// it promotes as an 8-bit integer does.
DType* IntegerType::common_dtype(DType* other) const {
  if (other == dtype || other == &PyArray_PyLongDType) return dtype;
  if (other == &PyArray_BoolDType) return format.max() >= 1 ? dtype : &PyArray_Int8DType;
  if (other == &PyArray_PyFloatDType) return &PyArray_DoubleDType;
  if (other == &PyArray_PyComplexDType) return &PyArray_CDoubleDType;
  const auto theirs = other->singleton ? element_of(other->type_num) : std::nullopt;
  if (!theirs) return common_with_unknown(other);
  if (theirs->is_narrow_integer()) {
    const bool is_twin = theirs->bits == element.bits && theirs->is_signed == element.is_signed;
    return is_twin ? dtype : &PyArray_Int8DType;
  }
  if (const NarrowType* ours = narrow_type_of(other)) return ours->common_dtype(dtype);
  if (holds_all(*theirs, element)) return other;
  if (theirs->is_inexact()) return &PyArray_FloatDType;
  DType* common = checked(PyArray_CommonDType(&PyArray_Int8DType, other));
  Py_DECREF(object(common));  // DTypes of numbers live for ever
  return common;
}

}  // namespace narrowfloat::numpy
