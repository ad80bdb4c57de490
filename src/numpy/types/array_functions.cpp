#include "numpy/types/array_functions.hpp"

#include "numpy/loops/matmul.hpp"
#include "numpy/loops/sort.hpp"
#include "numpy/types/float/text.hpp"
#include "numpy/types/python_value.hpp"
#include "numpy/types/scalar.hpp"
#include "runtime/reduce.hpp"

namespace narrowfloat::numpy {
namespace {

PyArray_Descr* descr_of(void* array) { return PyArray_DESCR(static_cast<PyArrayObject*>(array)); }

std::uint32_t in_byte_order(const PyArray_Descr* descr, std::uint32_t code) {
  return PyDataType_ISNOTSWAPPED(descr) ? code
                                        : __builtin_bswap16(static_cast<std::uint16_t>(code));
}

double value_at(const PyArray_Descr* descr, const void* data) {
  const Codec& codec = narrow_type_of(descr).codec;
  return codec.to_double(in_byte_order(descr, runtime::load_code(codec, data)));
}

// A null `from` asks for the swap alone.
template <class Code>
void copy_swap_n(void* to, npy_intp to_stride, void* from, npy_intp from_stride, npy_intp n,
                 int swap, void*) {
  if (from == nullptr) from = to, from_stride = to_stride;
  for (npy_intp i = 0; i < n; ++i) {
    Code code;
    std::memcpy(&code, static_cast<char*>(from) + i * from_stride, sizeof code);
    if (swap && sizeof code == 2) code = static_cast<Code>(__builtin_bswap16(code));
    std::memcpy(static_cast<char*>(to) + i * to_stride, &code, sizeof code);
  }
}

template <class Code>
void copy_swap(void* to, void* from, int swap, void*) {
  copy_swap_n<Code>(to, 0, from, 0, 1, swap, nullptr);
}

// NumPy sorts, partitions and searches through `compare`, so it is worth a table. The memory is
// reserved with the type, untouched: this hook has no way to report a failure.
const std::uint16_t* sort_keys(const NarrowType& type) {
  if (!type.has_sort_keys.load(std::memory_order_acquire)) [[unlikely]] {
    std::call_once(type.sort_keys_built, [&] {
      const runtime::SortKey<std::uint16_t> key(type.codec, false);
      for (unsigned code = 0; code < 1u << 8 * type.codec.bytes; ++code)
        type.sort_keys[code] = key(static_cast<std::uint16_t>(code));
      type.has_sort_keys.store(true, std::memory_order_release);
    });
  }
  return type.sort_keys.get();
}

template <class Code>
int compare(const void* a, const void* b, void* array) {
  Code x, y;
  std::memcpy(&x, a, sizeof x);
  std::memcpy(&y, b, sizeof y);
  const std::uint16_t* keys = sort_keys(narrow_type_of(descr_of(array)));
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
    const Codec& codec = narrow_type_of(descr_of(array)).codec;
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

template <class Code>
void add_sized_functions(PyArray_ArrFuncs& functions) {
  functions.copyswap = copy_swap<Code>;
  functions.copyswapn = copy_swap_n<Code>;
  functions.compare = compare<Code>;
}

}  // namespace

PyObject* get_item(PyArray_Descr* descr, char* data) {
  return PyFloat_FromDouble(value_at(descr, data));
}

int set_item(PyArray_Descr* descr, PyObject* value, char* data) {
  return guarded([&] {
    const NarrowType& type = narrow_type_of(descr);
    const auto [code, flags] = Py_IS_TYPE(value, type.scalar_type)
                                   ? Encoded<std::uint32_t>{code_of(type, value), 0}
                                   : type.codec.from_double(exact_value(value));
    report("cast", flags);
    runtime::store_code(type.codec, data, in_byte_order(descr, code));
    return 0;
  });
}

PyArray_ArrFuncs array_functions(const NarrowType& type) {
  PyArray_ArrFuncs functions{};
  if (type.codec.bytes == 1) {
    add_sized_functions<std::uint8_t>(functions);
  } else {
    add_sized_functions<std::uint16_t>(functions);
  }
  functions.getitem = [](void* data, void* array) {
    return get_item(descr_of(array), static_cast<char*>(data));
  };
  functions.setitem = [](PyObject* value, void* data, void* array) {
    return set_item(descr_of(array), value, static_cast<char*>(data));
  };
  functions.nonzero = [](void* data, void* array) -> npy_bool {
    const Codec& codec = narrow_type_of(descr_of(array)).codec;
    const std::uint32_t code = in_byte_order(descr_of(array), runtime::load_code(codec, data));
    const std::uint32_t sign = codec.format.nan == Nan::negative_zero ? codec.sign_mask : 0;
    return (code & (codec.magnitude_mask | sign)) != 0 || !codec.format.has_zero();
  };
  functions.argmax = arg_extreme<Fold::maximum>;
  functions.argmin = arg_extreme<Fold::minimum>;
  functions.dotfunc = dot_function(type);
  functions.fill = fill_progression;
  functions.fromstr = read_from_string;
  functions.scanfunc = read_from_file;
  functions.argsort[NPY_STABLESORT] = argsort_for_lexsort;
  return functions;
}

}  // namespace narrowfloat::numpy
