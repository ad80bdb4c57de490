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
