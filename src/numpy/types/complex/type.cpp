#include "numpy/types/complex/type.hpp"

#include <narrowfloat/formats.hpp>

#include "numpy/types/array_functions.hpp"
#include "numpy/types/promotion.hpp"
#include "numpy/types/python_value.hpp"
#include "numpy/types/scalar.hpp"

namespace narrowfloat::numpy {
namespace {

// NumPy's sort order: by real part, then by imaginary part. Numbers with a NaN come last.
class Order {
 public:
  explicit Order(const FloatType& part)
      : keys_(part.sort_keys()), nan_(keys_[part.codec.magnitude_mask]) {}

  std::uint64_t key(const void* number) const {
    std::uint16_t codes[2];
    std::memcpy(codes, number, sizeof codes);
    const std::uint64_t real = keys_[codes[0]], imag = keys_[codes[1]];
    return std::uint64_t{real == nan_} << 33 | std::uint64_t{imag == nan_} << 32 | real << 16 |
           imag;
  }
  static bool has_nan(std::uint64_t key) { return key >> 32 != 0; }

 private:
  const std::uint16_t* keys_;
  std::uint16_t nan_;
};

int compare(const void* a, const void* b, void* array) {
  const Order order(complex_type_of(descr_of(array)).part);
  const std::uint64_t x = order.key(a), y = order.key(b);
  return (x > y) - (x < y);
}

template <bool least>
int arg_extreme(void* data, npy_intp n, npy_intp* index, void* array) {
  const ComplexType& type = complex_type_of(descr_of(array));
  const runtime::Operand numbers{static_cast<char*>(data), sizeof(std::uint32_t), type.element};
  *index = static_cast<npy_intp>(type.find_extreme(numbers, static_cast<std::size_t>(n), least));
  return 0;
}

const ComplexType& type_of(PyObject* scalar) { return *as_complex(narrow_type_of_scalar(scalar)); }

template <int k>
PyObject* get_part(PyObject* self, void*) {
  const ComplexType& type = type_of(self);
  return make_scalar(type.part, ComplexType::part_of(code_of(type, self), k));
}

PyObject* to_complex(PyObject* self, PyObject*) {
  return guarded([&] { return type_of(self).to_python(code_of(type_of(self), self)).release(); });
}

// For float() and int(), which give the same warning as for NumPy's complex scalars.
template <PyObject* (*convert)(PyObject*)>
PyObject* from_real_part(PyObject* self) {
  return guarded([&] {
    checked(PyErr_WarnEx(import_from("numpy.exceptions", "ComplexWarning").get(),
                         "Casting complex values to real discards the imaginary part", 1));
    return convert(own(get_part<0>(self, nullptr)).get());
  });
}

Owned parse_complex(PyObject* text) {
  const Owned unicode = own(
      PyBytes_Check(text) ? PyUnicode_FromEncodedObject(text, "ascii", nullptr) : Py_NewRef(text));
  return own(PyObject_CallOneArg(object(&PyComplex_Type), unicode.get()));
}

std::pair<double, double> exact_parts(PyObject* value) {
  if (PyComplex_Check(value)) return {PyComplex_RealAsDouble(value), PyComplex_ImagAsDouble(value)};
  if (PyFloat_Check(value) || PyLong_Check(value)) return {exact_value(value), 0};
  if (PyUnicode_Check(value) || PyBytes_Check(value))
    return exact_parts(parse_complex(value).get());
  if (value == Py_None) return {std::nan(""), std::nan("")};
  if (!PyObject_HasAttrString(value, "imag")) return {exact_value(value), 0};
  const auto part = [&](const char* name) {
    return exact_value(own(PyObject_GetAttrString(value, name)).get());
  };
  return {part("real"), part("imag")};
}

}  // namespace

std::size_t ComplexType::find_extreme(const runtime::Operand& numbers, std::size_t n,
                                      bool least) const {
  const Order order(part);
  // The bits that mark a NaN are not flipped, so a NaN wins both argmax and argmin.
  const std::uint64_t flip = least ? 0xffffffff : 0;
  std::uint64_t best = 0;
  std::size_t place = 0;
  for (std::size_t i = 0; i < n; ++i) {
    if (const std::uint64_t key = order.key(numbers.at(i)) ^ flip; key > best) [[unlikely]] {
      if (Order::has_nan(key)) return i;
      best = key, place = i;
    }
  }
  return place;
}

Encoded<std::uint32_t> ComplexType::from_python(PyObject* value) const {
  const auto [x, y] = exact_parts(value);
  const auto real = part.codec.from_double(x), imag = part.codec.from_double(y);
  return {real.code | imag.code << 16, real.flags | imag.flags};
}

Owned ComplexType::to_python(std::uint32_t code) const {
  return own(PyComplex_FromDoubles(part.codec.to_double(part_of(code, 0)),
                                   part.codec.to_double(part_of(code, 1))));
}

// As Python writes a complex number, with each part's own shortest digits.
Owned ComplexType::to_text(std::uint32_t code) const {
  const auto digits = [&](int k) {
    std::string text = checked(PyUnicode_AsUTF8(part.to_text(part_of(code, k)).get()));
    if (text.ends_with(".0")) text.resize(text.size() - 2);
    return text;
  };
  const std::string imag = digits(1);
  if (part_of(code, 0) == 0) return own(PyUnicode_FromFormat("%sj", imag.c_str()));
  return own(PyUnicode_FromFormat("(%s%s%sj)", digits(0).c_str(), imag[0] == '-' ? "" : "+",
                                  imag.c_str()));
}

bool ComplexType::is_nonzero(std::uint32_t code) const {
  return part.is_nonzero(part_of(code, 0)) || part.is_nonzero(part_of(code, 1));
}

NarrowType::ScalarClass ComplexType::scalar_class() const {
  static PyGetSetDef parts[] = {{"real", get_part<0>, nullptr, "The real part.", nullptr},
                                {"imag", get_part<1>, nullptr, "The imaginary part.", nullptr},
                                {}};
  return {&PyComplexFloatingArrType_Type,
          "A complex type of 32 bits, whose two parts are " + part.name + ". Usable as a dtype.",
          {{Py_tp_getset, parts},
           {Py_tp_richcompare, slot(PyGenericArrType_Type.tp_richcompare)},
           {Py_nb_float, slot(from_real_part<PyNumber_Float>)},
           {Py_nb_int, slot(from_real_part<PyNumber_Long>)}},
          {{"__complex__", to_complex, METH_NOARGS, nullptr}}};
}

void ComplexType::describe(PyArray_DescrProto& prototype) const {
  const bool has_ieee_parts = part.codec.format.reads_like(format_named("float16"));
  // Other libraries read four bytes of kind 'c' as two IEEE halves. No type of NumPy's has the
  // character 'J' or 'K', and ml_dtypes uses them for the same layouts.
  prototype.kind = has_ieee_parts ? 'c' : 'V';
  prototype.type = has_ieee_parts ? 'J' : 'K';
  prototype.f->compare = compare;
  prototype.f->argmax = arg_extreme<false>;
  prototype.f->argmin = arg_extreme<true>;
}

bool ComplexType::get_constant(int id, void* out) const {
  if (id != NPY_CONSTANT_zero && id != NPY_CONSTANT_one) return false;
  store(out, part.codec.from_double(id == NPY_CONSTANT_one).code);
  return true;
}

// The smallest complex type that holds all the values of both.
DType* ComplexType::common_dtype(DType* other) const {
  if (is_python_scalar(other) || other == &PyArray_PyComplexDType || other == dtype) return dtype;
  const auto theirs = other->singleton ? element_of(other->type_num) : std::nullopt;
  if (!theirs) return nullptr;
  const Element their_part = theirs->component();
  if (holds_all(part.element, their_part)) return dtype;
  if (their_part.kind == Element::long_double) return &PyArray_CLongDoubleDType;
  const bool fits_float32 = their_part.kind == Element::float32 || their_part.size() <= 2;
  return fits_float32 ? &PyArray_CFloatDType : &PyArray_CDoubleDType;
}

}  // namespace narrowfloat::numpy
