// The hooks through which np.fromstring and np.fromfile parse numbers as text.
#include <cctype>

#include "numpy/types/array_functions.hpp"

namespace narrowfloat::numpy {
namespace {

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
