#include "numpy/types/promotion.hpp"

#include <algorithm>
#include <cmath>
#include <set>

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
  if (element.kind == Element::boolean) return {1, 1, 1, 1, false};
  if (element.is_integer()) {
    const bool is_signed = (element.kind - Element::int8) % 2 == 0;
    const int bits = 8 * static_cast<int>(element.size()) - is_signed;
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

// Whether another library defined it.
bool is_foreign(const DType* dtype) {
  return dtype->type_num < 0 ? (dtype->flags & NPY_DT_NUMERIC) != 0
                             : dtype->type_num >= NPY_USERDEF && dtype->type_num < NPY_VSTRING;
}

// float32 holds every value of ours, so it can stand in for them before a DType that we do not
// know.
DType* common_with_float32(DType* other) {
  DType* common = PyArray_CommonDType(&PyArray_FloatDType, other);
  if (common == nullptr) PyErr_Clear();
  Py_XDECREF(object(common));  // DTypes of numbers live for ever
  return common;
}

// Borrowed; null if `other` is no number.
DType* promote(const NarrowType& ours, DType* other) {
  if (is_python_scalar(other) || other == ours.dtype) return ours.dtype;
  if (other == &PyArray_PyComplexDType) return &PyArray_CFloatDType;
  const std::optional<Element> theirs =
      other->singleton ? element_of(other->type_num) : std::nullopt;
  if (!theirs) return is_foreign(other) ? common_with_float32(other) : nullptr;
  if (theirs->kind >= Element::float32) return other;

  const Element mine = ours.codec;
  if (theirs->kind == Element::narrow) {
    const Format& format = theirs->codec->format;
    if (!narrow_type_of(other) && format.behaves_like(ours.codec.format)) return ours.dtype;
    if (format.bytes() == 1 && mine.size() == 1) return &PyArray_FloatDType;
    if (holds_all(*theirs, mine)) {
      // Formats with the same values must give one answer in either order.
      const bool tied = holds_all(mine, *theirs);
      if (!tied || (narrow_type_of(other) && other->type_num < ours.dtype->type_num)) return other;
    }
  }
  if (holds_all(mine, *theirs)) return ours.dtype;
  return theirs->size() <= 2 ? &PyArray_FloatDType : &PyArray_DoubleDType;
}

}  // namespace

bool holds_all(Element to, Element from) {
  if (to.kind >= Element::float32) return true;
  if (to.kind != Element::narrow || from.kind >= Element::float32) return false;
  const ValueSet has = values_of(to, true), needs = values_of(from, false);
  return has.precision >= needs.precision && has.quantum <= needs.quantum &&
         has.smallest <= needs.smallest && has.largest >= needs.largest &&
         has.negatives >= needs.negatives && has.zero >= needs.zero &&
         has.negative_zero >= needs.negative_zero && has.infinity >= needs.infinity &&
         has.nan >= needs.nan;
}

DType* common_dtype(DType* ours, DType* other) {
  DType* common = promote(*narrow_type_of(ours), other);
  return new_reference(common ? common : reinterpret_cast<DType*>(Py_NotImplemented));
}

DType* common_numeric_dtype(std::span<DType* const> dtypes) {
  // Ours go first: asked about them, the DType of a Python float would widen.
  const auto first =
      std::ranges::find_if(dtypes, [](DType* dtype) { return narrow_type_of(dtype); });
  if (first == dtypes.end()) return nullptr;
  DType* common = *first;
  for (DType* dtype : dtypes) {
    if (!promote(*narrow_type_of(*first), dtype)) return nullptr;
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
  // NumPy calls two matches ambiguous unless one that beats both came first, so count down.
  for (unsigned ours = (1u << inputs) - 1; ours != 0; --ours) {
    const Owned pattern = own(PyTuple_New(operands));
    for (int i = 0; i < operands; ++i) {
      PyTuple_SET_ITEM(pattern.get(), i,
                       Py_NewRef(ours >> i & 1 ? object(abstract_dtype()) : Py_None));
    }
    checked(PyUFunc_AddPromoter(ufunc, pattern.get(), capsule.get()));
  }
}

void add_loop_once(PyObject* ufunc, PyArrayMethod_Spec* spec) {
  static std::set<std::pair<PyObject*, std::vector<DType*>>> added;
  const auto [entry, is_new] =
      added.emplace(ufunc, std::vector(spec->dtypes, spec->dtypes + spec->nin + spec->nout));
  if (is_new && PyUFunc_AddLoopFromSpec(ufunc, spec) < 0) {
    added.erase(entry);
    throw PythonError{};
  }
}

}  // namespace narrowfloat::numpy
