#include "numpy/types/float/text.hpp"

#include <cctype>
#include <charconv>
#include <cmath>

#include "numpy/types/array_functions.hpp"
#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {
namespace {

double parse_double(const std::string& text) {
  return PyOS_string_to_double(text.c_str(), nullptr, nullptr);
}

// The double that prints as the shortest decimal for this finite value.
double shortest_decimal(const Codec& codec, double value) {
  const double size = std::abs(value);
  // A flushed subnormal reads back from no text at all; print it as if it were not flushed.
  const Codec reader(size < codec.smallest_normal() ? codec.format.unflushed() : codec.format);
  const auto reads_back = [&](double candidate) {
    const auto [code, flags] = reader.from_double(candidate);
    return flags == 0 && reader.to_double(code) == size;
  };

  for (int digits = 1; digits <= 17; ++digits) {
    char buffer[32];
    std::string text(buffer, std::to_chars(buffer, std::end(buffer), size,
                                           std::chars_format::scientific, digits - 1)
                                 .ptr);
    const double nearest = parse_double(text);
    if (reads_back(nearest)) return std::copysign(nearest, value);
    // At a power of two, more of what reads back lies on one side than on the other.
    std::erase(text, '.');
    const std::size_t mark = text.find('e');
    const double other =
        parse_double(std::to_string(std::stoll(text) + (nearest < size ? 1 : -1)) + 'e' +
                     std::to_string(std::stoi(text.substr(mark + 1)) - digits + 1));
    if (reads_back(other)) return std::copysign(other, value);
  }
  return value;
}

// The double that prints as the shortest decimal for this value as a float32.
double shortest_float32_decimal(double value) {
  const runtime::FpScope keeps_subnormals;
  char text[32];
  return parse_double({text, std::to_chars(text, std::end(text), static_cast<float>(value),
                                           std::chars_format::scientific)
                                 .ptr});
}

Owned text_at(PyArray_Descr* descr, const char* data) {
  npy_intp size = PyDataType_ELSIZE(descr);
  if (descr->type_num == NPY_STRING) {
    while (size > 0 && data[size - 1] == '\0') --size;
    return own(PyBytes_FromStringAndSize(data, size));
  }
  if (descr->type_num == NPY_UNICODE) {
    const auto* characters = reinterpret_cast<const Py_UCS4*>(data);
    for (size /= 4; size > 0 && characters[size - 1] == 0;) --size;
    return own(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, characters, size));
  }
  auto* strings = reinterpret_cast<PyArray_StringDTypeObject*>(descr);
  npy_string_allocator* allocator = NpyString_acquire_allocator(strings);
  npy_static_string view = strings->default_string;
  const int status =
      NpyString_load(allocator, reinterpret_cast<const npy_packed_static_string*>(data), &view);
  const bool missing = status == 1 && strings->na_object != nullptr;
  PyObject* text = missing ? Py_NewRef(strings->has_nan_na ? Py_None : strings->na_object)
                   : status < 0
                       ? PyErr_NoMemory()
                       : PyUnicode_FromStringAndSize(view.buf, static_cast<Py_ssize_t>(view.size));
  NpyString_release_allocator(allocator);
  return own(text);
}

int cast_from_text(PyArrayMethod_Context* context, char* const* data, const npy_intp* n,
                   const npy_intp* strides, NpyAuxData*) {
  return guarded([&] {
    for (npy_intp i = 0; i < *n; ++i) {
      const Owned text = text_at(context->descriptors[0], data[0] + i * strides[0]);
      checked(set_item(context->descriptors[1], text.get(), data[1] + i * strides[1]));
    }
    return 0;
  });
}

int cast_to_text(PyArrayMethod_Context* context, char* const* data, const npy_intp* n,
                 const npy_intp* strides, NpyAuxData*) {
  return guarded([&] {
    const Codec& codec = narrow_type_of(context->descriptors[0]).codec;
    for (npy_intp i = 0; i < *n; ++i) {
      const Owned text = shortest_text(codec, runtime::load_code(codec, data[0] + i * strides[0]));
      checked(PyArray_Pack(context->descriptors[1], data[1] + i * strides[1], text.get()));
    }
    return 0;
  });
}

NPY_CASTING resolve_text_cast(PyArrayMethodObject_tag*, DType* const* dtypes,
                              PyArray_Descr* const* given, PyArray_Descr** chosen, npy_intp*) {
  constexpr npy_intp characters = 32;  // as for NumPy's own floats
  const int target = dtypes[1]->type_num;
  const bool fixed_width = target == NPY_STRING || target == NPY_UNICODE;
  const npy_intp width = target == NPY_UNICODE ? 4 * characters : characters;
  if (given[1] != nullptr) {
    chosen[1] = native(given[1]);
  } else if (fixed_width) {
    chosen[1] = PyArray_DescrNewFromType(target);
    if (chosen[1] != nullptr) PyDataType_SET_ELSIZE(chosen[1], width);
  } else {
    chosen[1] = PyArray_GetDefaultDescr(dtypes[1]);
  }
  if (chosen[1] == nullptr) return static_cast<NPY_CASTING>(-1);
  if ((chosen[0] = native(given[0])) == nullptr) {
    Py_CLEAR(chosen[1]);
    return static_cast<NPY_CASTING>(-1);
  }
  if (narrow_type_of(dtypes[1])) return NPY_UNSAFE_CASTING;
  return fixed_width && PyDataType_ELSIZE(chosen[1]) < width ? NPY_SAME_KIND_CASTING
                                                             : NPY_SAFE_CASTING;
}

bool may_be_in_number(int character) {
  return std::isalnum(character) || character == '.' || character == '+' || character == '-';
}

// Reads the number that starts `word`, and returns its length: zero, with an error set, if none.
std::size_t read_number(const std::string& word, void* out, PyArray_Descr* descr) {
  const HoldGil gil;
  char* end;
  PyOS_string_to_double(word.c_str(), &end, nullptr);
  const auto length = static_cast<std::size_t>(end - word.c_str());
  // What follows a number may be a separator, but not a letter or a second point.
  const bool ends_well = length != 0 && (*end == '\0' || *end == '+' || *end == '-');
  PyErr_Clear();
  const Owned text(PyUnicode_DecodeLatin1(
      word.data(), static_cast<Py_ssize_t>(ends_well ? length : word.size()), nullptr));
  return text && set_item(descr, text.get(), static_cast<char*>(out)) == 0 ? length : 0;
}

}  // namespace

Owned shortest_text(const Codec& codec, std::uint32_t code) {
  double value = codec.to_double(code);
  if (!std::isfinite(value)) return own(PyObject_Repr(own(PyFloat_FromDouble(value)).get()));
  const bool is_large = std::abs(value) >= 1e6;
  if (is_large || value != std::trunc(value)) {
    value = codec.bytes == 1 ? shortest_float32_decimal(value) : shortest_decimal(codec, value);
  }
  if (!is_large) return own(PyObject_Repr(own(PyFloat_FromDouble(value)).get()));
  char text[32];
  const char* end = std::to_chars(text, std::end(text), value, std::chars_format::scientific).ptr;
  return own(PyUnicode_FromStringAndSize(text, end - text));
}

void add_text_casts(std::vector<Method>& casts) {
  constexpr int flags = NPY_METH_REQUIRES_PYAPI | NPY_METH_NO_FLOATINGPOINT_ERRORS;
  const auto add = [&](DType* from, DType* to, PyArrayMethod_StridedLoop* loop, int casting) {
    casts.push_back(Method("narrowfloat_text_cast", 1, {from, to},
                           {{NPY_METH_resolve_descriptors, slot(resolve_text_cast)},
                            {NPY_METH_strided_loop, slot(loop)}},
                           flags, casting));
  };
  for (DType* text : {&PyArray_BytesDType, &PyArray_UnicodeDType, &PyArray_StringDType}) {
    add(text, nullptr, cast_from_text, NPY_UNSAFE_CASTING);
    add(nullptr, text, cast_to_text, NPY_SAME_KIND_CASTING);
  }
}

int read_from_string(char* text, void* out, char** end, PyArray_Descr* descr) {
  return guarded([&] {
    while (std::isspace(static_cast<unsigned char>(*text))) ++text;
    if (*text == '\0') return -1;
    const char* word_end = text + 1;
    while (may_be_in_number(static_cast<unsigned char>(*word_end))) ++word_end;
    const std::size_t length = read_number({static_cast<const char*>(text), word_end}, out, descr);
    if (length != 0) *end = text + length;
    return length != 0 ? 0 : -1;
  });
}

int read_from_file(std::FILE* file, void* out, char*, PyArray_Descr* descr) {
  return guarded([&] {
    int character;
    while (std::isspace(character = std::getc(file))) continue;
    if (character == EOF) return EOF;
    std::string word(1, static_cast<char>(character));
    while (may_be_in_number(character = std::getc(file))) word += static_cast<char>(character);
    std::ungetc(character, file);
    return read_number(word, out, descr) == word.size() ? 1 : 0;
  });
}

}  // namespace narrowfloat::numpy
