#include "numpy/types/promotion.hpp"

#include <algorithm>
#include <cmath>

#include "numpy/types/private_dtype.hpp"

namespace narrowfloat::numpy {
namespace {

struct ValueSet {
  int precision;
  double quantum;  // every value is a multiple of it
  double smallest, largest;
  bool negatives, zero = true, negative_zero = false, infinity = false, nan = false;
};

// `as_target` leaves out the subnormals that a format can hold but that no cast produces.
ValueSet values_of(Element element, bool as_target) {
  if (element.family == Family::boolean) return {1, 1, 1, 1, false};
  if (element.is_integer()) {
    const bool is_signed = element.is_signed;
    const int bits = element.bits - is_signed;
    return {bits, 1, 1, std::ldexp(1.0, bits) - !is_signed, is_signed};
  }
  const Codec& codec = *element.codec;
  const Format& format = codec.format;
  const bool flushes = as_target && format.subnormals == Subnormals::flushed;
  return {format.mantissa_bits + 1,
          std::ldexp(codec.smallest_normal(), -format.mantissa_bits),
          flushes ? codec.smallest_normal() : codec.smallest(),
          codec.largest(),
          format.is_signed(),
          format.has_zero(),
          format.has_negative_zero(),
          format.has_infinity(),
          format.has_nan()};
}

// Whether the DType is a numeric or legacy one that NumPy itself did not define.
bool is_foreign(const DType* dtype) {
  return dtype->type_num < 0 ? (dtype->flags & NPY_DT_NUMERIC) != 0
                             : dtype->type_num >= NPY_USERDEF && dtype->type_num < NPY_VSTRING;
}

// float32 holds all our real values, so it stands in for our type against an unknown DType.
DType* common_with_float32(DType* other) {
  DType* common = PyArray_CommonDType(&PyArray_FloatDType, other);
  if (common == nullptr) PyErr_Clear();
  Py_XDECREF(object(common));  // DTypes of numbers live for ever
  return common;
}

}  // namespace

bool holds_all(Element to, Element from) {
  if (from.is_complex() && !to.is_complex()) return false;
  if (to.is_wide()) return true;
  if (from.is_wide() || (from.is_inexact() && !to.is_inexact()) || to.family == Family::boolean)
    return false;
  if (to.is_integer())
    return to.is_signed >= from.is_signed && to.bits - to.is_signed >= from.bits - from.is_signed;
  const ValueSet has = values_of(to, true), needs = values_of(from, false);
  return has.precision >= needs.precision && has.quantum <= needs.quantum &&
         has.smallest <= needs.smallest && has.largest >= needs.largest &&
         has.negatives >= needs.negatives && has.zero >= needs.zero &&
         has.negative_zero >= needs.negative_zero && has.infinity >= needs.infinity &&
         has.nan >= needs.nan;
}

DType* common_with_unknown(DType* other) {
  return is_foreign(other) ? common_with_float32(other) : nullptr;
}

DType* common_numeric_dtype(std::span<DType* const> dtypes) {
  // Start from one of our DTypes: if a Python float's DType were asked first, it would widen.
  const auto first =
      std::ranges::find_if(dtypes, [](DType* dtype) { return narrow_type_of(dtype); });
  if (first == dtypes.end()) return nullptr;
  DType* common = *first;
  for (DType* dtype : dtypes) {
    if (!narrow_type_of(*first)->common_dtype(dtype)) return nullptr;
    const bool swap = !narrow_type_of(common) && narrow_type_of(dtype);
    common =
        checked(swap ? PyArray_CommonDType(dtype, common) : PyArray_CommonDType(common, dtype));
    Py_DECREF(object(common));  // DTypes of numbers live for ever
  }
  return common;
}

void add_promoters(PyObject* ufunc, PyArrayMethod_PromoterFunction* promoter) {
  const int inputs = reinterpret_cast<PyUFuncObject*>(ufunc)->nin;
  const int operands = reinterpret_cast<PyUFuncObject*>(ufunc)->nargs;
  const Owned capsule = own(PyCapsule_New(slot(promoter), "numpy._ufunc_promoter", nullptr));
  // NumPy rejects two matches as ambiguous unless a more specific one came first, so count down.
  for (unsigned ours = (1u << inputs) - 1; ours != 0; --ours) {
    const Owned pattern = own(PyTuple_New(operands));
    for (int i = 0; i < operands; ++i) {
      PyTuple_SET_ITEM(pattern.get(), i,
                       Py_NewRef(ours >> i & 1 ? object(abstract_dtype()) : Py_None));
    }
    checked(PyUFunc_AddPromoter(ufunc, pattern.get(), capsule.get()));
  }
}

// NumPy refuses a duplicate loop with TypeError, which we ignore. Tracking the loops ourselves
// would need a lock, and that lock would be held while NumPy waits for its own.
void add_loop_once(PyObject* ufunc, PyArrayMethod_Spec* spec) {
  if (PyUFunc_AddLoopFromSpec(ufunc, spec) == 0) return;
  if (!PyErr_ExceptionMatches(PyExc_TypeError)) throw PythonError{};
  PyErr_Clear();
}

}  // namespace narrowfloat::numpy
