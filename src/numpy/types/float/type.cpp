#include "numpy/types/float/type.hpp"

#include <narrowfloat/formats.hpp>

#include "numpy/types/array_functions.hpp"
#include "numpy/types/python_value.hpp"
#include "numpy/types/rounding_context.hpp"
#include "numpy/types/scalar.hpp"
#include "runtime/processor/fp_state.hpp"
#include "runtime/reduce/reduce.hpp"
#include "runtime/select/sort.hpp"

namespace narrowfloat::numpy {
namespace {

template <class Code>
int compare(const void* a, const void* b, void* array) {
  Code x, y;
  std::memcpy(&x, a, sizeof x);
  std::memcpy(&y, b, sizeof y);
  const std::uint16_t* keys = float_type_of(descr_of(array)).sort_keys();
  return keys[x] - keys[y];
}

template <Fold fold>
int arg_extreme(void* data, npy_intp n, npy_intp* index, void* array) {
  return guarded([&] {
    PyArray_Descr* descr = descr_of(array);
    *index = static_cast<npy_intp>(runtime::find_extreme(
        fold, operand_of(descr, static_cast<char*>(data), PyDataType_ELSIZE(descr)),
        static_cast<std::size_t>(n)));
    return 0;
  });
}

// np.arange has set the first two elements.
int fill_progression(void* data, npy_intp n, void* array) {
  return guarded([&] {
    const Codec& codec = float_type_of(descr_of(array)).codec;
    const auto at = [&](npy_intp i) { return static_cast<char*>(data) + i * codec.bytes; };
    const double start = runtime::load_value(codec, at(0));
    const double step = runtime::load_value(codec, at(1)) - start;
    Flags flags = 0;
    for (npy_intp i = 2; i < n; ++i) {
      const auto encoded = codec.from_double(start + static_cast<double>(i) * step);
      runtime::store_code(codec, at(i), encoded.code);
      flags |= encoded.flags;
    }
    const HoldGil gil;
    report("arange", flags);
    return 0;
  });
}

}  // namespace

Encoded<std::uint32_t> FloatType::from_python(PyObject* value) const {
  double exact = PyFloat_CheckExact(value) ? PyFloat_AS_DOUBLE(value) : exact_value(value);
  const SharedMode mode = current_rounding_mode();
  // Text is always read to the nearest value, or what we print would not read back.
  if (!mode || PyUnicode_Check(value) || PyBytes_Check(value)) return codec.from_double(exact);
  std::uint16_t code = 0;
  const runtime::FpScope modes;
  const Flags flags =
      runtime::convert_rounded({reinterpret_cast<char*>(&exact), 0, Element::float64},
                               {reinterpret_cast<char*>(&code), 0, codec}, 1, *mode);
  return {runtime::load_code(codec, &code), flags};
}

Owned FloatType::to_python(std::uint32_t code) const {
  return own(PyFloat_FromDouble(codec.to_double(code)));
}

bool FloatType::is_nonzero(std::uint32_t code) const {
  const std::uint32_t sign = codec.format.nan == Nan::negative_zero ? codec.sign_mask : 0;
  return (code & (codec.magnitude_mask | sign)) != 0 || !codec.format.has_zero();
}

NarrowType::ScalarClass FloatType::scalar_class() const {
  const Format& format = codec.format;
  ScalarClass described = real_scalar_class(&PyFloatingArrType_Type);
  described.doc = "A floating-point type of " + std::to_string(format.bits()) + " bits, with " +
                  std::to_string(format.exponent_bits) + " for the exponent and " +
                  std::to_string(format.mantissa_bits) + " for the mantissa. Usable as a dtype.";
  for (const PyType_Slot& each : operator_slots()) described.slots.push_back(each);
  return described;
}

void FloatType::describe(PyArray_DescrProto& prototype) const {
  const bool is_ieee_half = codec.format.reads_like(format_named("float16"));
  // Other libraries take two bytes of kind 'f' for IEEE half, and would misread anything else.
  prototype.kind = codec.bytes == 1 || is_ieee_half ? 'f' : 'V';
  prototype.type = is_ieee_half ? 'e' : 'E';
  PyArray_ArrFuncs& functions = *prototype.f;
  functions.compare = codec.bytes == 1 ? compare<std::uint8_t> : compare<std::uint16_t>;
  functions.argmax = arg_extreme<Fold::maximum>;
  functions.argmin = arg_extreme<Fold::minimum>;
  functions.fill = fill_progression;
}

// NumPy partitions and searches through `compare`, so it is worth a table.
const std::uint16_t* FloatType::sort_keys() const {
  if (!has_sort_keys_.load(std::memory_order_acquire)) [[unlikely]] {
    std::call_once(sort_keys_built_, [&] {
      const runtime::SortKey<std::uint16_t> key(codec, false);
      for (unsigned code = 0; code < 1u << 8 * codec.bytes; ++code)
        sort_keys_[code] = key(static_cast<std::uint16_t>(code));
      has_sort_keys_.store(true, std::memory_order_release);
    });
  }
  return sort_keys_.get();
}

}  // namespace narrowfloat::numpy
