// The type of an array's elements, as kernels see it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <narrowfloat/codec.hpp>

namespace narrowfloat {

struct Element {
  // clang-format off
  enum Kind : std::uint8_t {
    narrow, boolean, int8, uint8, int16, uint16, int32, uint32, int64, uint64,
    float32, float64, long_double,
  };
  // clang-format on
  Kind kind;
  const Codec* codec = nullptr;  // if narrow

  constexpr Element(Kind plain) : kind(plain), size_(plain_sizes[plain]) {}
  constexpr Element(const Codec& format) : kind(narrow), codec(&format), size_(format.bytes) {}

  constexpr bool is_integer() const { return kind >= int8 && kind <= uint64; }
  constexpr std::size_t size() const { return size_; }

 private:
  static constexpr std::uint8_t plain_sizes[] = {
      0, 1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8, sizeof(long double)};
  std::size_t size_;
};

}  // namespace narrowfloat
