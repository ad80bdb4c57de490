#include "numpy/types/array_functions.hpp"

#include "numpy/types/scalar.hpp"

namespace narrowfloat::numpy {
namespace {

// Swaps the bytes of each 16-bit half: no real value, or part of a complex one, is wider.
std::uint32_t swap_components(std::uint32_t code) {
  return (code & 0x00ff00ff) << 8 | (code >> 8 & 0x00ff00ff);
}

std::uint32_t in_byte_order(const PyArray_Descr* descr, std::uint32_t code) {
  return PyDataType_ISNOTSWAPPED(descr) ? code : swap_components(code);
}

std::uint32_t code_at(const PyArray_Descr* descr, const void* data) {
  return in_byte_order(descr, narrow_type_of(descr).load(data));
}

// A null `from` asks for the swap alone.
template <class Code>
void copy_swap_n(void* to, npy_intp to_stride, void* from, npy_intp from_stride, npy_intp n,
                 int swap, void*) {
  if (from == nullptr) from = to, from_stride = to_stride;
  for (npy_intp i = 0; i < n; ++i) {
    Code code;
    std::memcpy(&code, static_cast<char*>(from) + i * from_stride, sizeof code);
    if (swap && sizeof code > 1) code = static_cast<Code>(swap_components(code));
    std::memcpy(static_cast<char*>(to) + i * to_stride, &code, sizeof code);
  }
}

template <class Code>
void copy_swap(void* to, void* from, int swap, void*) {
  copy_swap_n<Code>(to, 0, from, 0, 1, swap, nullptr);
}

template <class Code>
void add_copies(PyArray_ArrFuncs& functions) {
  functions.copyswap = copy_swap<Code>;
  functions.copyswapn = copy_swap_n<Code>;
}

}  // namespace

PyObject* get_item(PyArray_Descr* descr, char* data) {
  return guarded([&] { return narrow_type_of(descr).to_python(code_at(descr, data)).release(); });
}

int set_item(PyArray_Descr* descr, PyObject* value, char* data) {
  return guarded([&] {
    const NarrowType& type = narrow_type_of(descr);
    const auto [code, flags] = Py_IS_TYPE(value, type.scalar_type)
                                   ? Encoded<std::uint32_t>{code_of(type, value), 0}
                                   : type.from_python(value);
    report("cast", flags);
    type.store(data, in_byte_order(descr, code));
    return 0;
  });
}

PyArray_ArrFuncs array_functions(const NarrowType& type) {
  PyArray_ArrFuncs functions{};
  switch (type.element.size()) {
    case 1: add_copies<std::uint8_t>(functions); break;
    case 2: add_copies<std::uint16_t>(functions); break;
    default: add_copies<std::uint32_t>(functions);
  }
  functions.getitem = [](void* data, void* array) {
    return get_item(descr_of(array), static_cast<char*>(data));
  };
  functions.setitem = [](PyObject* value, void* data, void* array) {
    return set_item(descr_of(array), value, static_cast<char*>(data));
  };
  functions.nonzero = [](void* data, void* array) -> npy_bool {
    return narrow_type_of(descr_of(array)).is_nonzero(code_at(descr_of(array), data));
  };
  functions.fromstr = read_from_string;
  functions.scanfunc = read_from_file;
  return functions;
}

}  // namespace narrowfloat::numpy
