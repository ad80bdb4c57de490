// Narrow floats as text.
#include <charconv>
#include <cmath>

#include "numpy/types/float/type.hpp"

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
    // At a power of two the rounding interval is lopsided, so also try the value's other side.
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

}  // namespace

// The fewest digits that read back as this code. One-byte formats get float32's digits: 0.2 would
// read back as e8m0's 0.25, but mislead a reader. A whole number below a million is printed
// exactly, since 4096.0 is no longer than 4100.0. Larger numbers get an exponent.
Owned FloatType::to_text(std::uint32_t code) const {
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

}  // namespace narrowfloat::numpy
