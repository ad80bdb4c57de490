// The table of built-in formats. Python's names, the tests and the benchmarks all come from it.
#pragma once

#include <cstddef>

#include "format.hpp"

namespace narrowfloat {

// clang-format off
inline constexpr Format formats[] = {
    {.name = "bfloat16", .exponent_bits = 8, .mantissa_bits = 7, .bias = 127},
    {.name = "float16", .exponent_bits = 5, .mantissa_bits = 10, .bias = 15,
     .from_nan = FromNan::sign_and_payload},
    {.name = "float16_ftz", .exponent_bits = 5, .mantissa_bits = 10, .bias = 15,
     .subnormals = Subnormals::flushed, .from_nan = FromNan::sign_and_payload},
    {.name = "float16_ahp", .exponent_bits = 5, .mantissa_bits = 10, .bias = 15,
     .infinity = Infinity::none, .nan = Nan::none},
    {.name = "float8_e3m4", .exponent_bits = 3, .mantissa_bits = 4, .bias = 3},
    {.name = "float8_e4m3", .exponent_bits = 4, .mantissa_bits = 3, .bias = 7},
    {.name = "float8_e5m2", .exponent_bits = 5, .mantissa_bits = 2, .bias = 15},
    {.name = "float8_e4m3fn", .exponent_bits = 4, .mantissa_bits = 3, .bias = 7,
     .infinity = Infinity::none, .nan = Nan::all_ones},
    {.name = "float8_e4m3fnuz", .exponent_bits = 4, .mantissa_bits = 3, .bias = 8,
     .infinity = Infinity::none, .nan = Nan::negative_zero},
    {.name = "float8_e4m3b11fnuz", .exponent_bits = 4, .mantissa_bits = 3, .bias = 11,
     .infinity = Infinity::none, .nan = Nan::negative_zero},
    {.name = "float8_e5m2fnuz", .exponent_bits = 5, .mantissa_bits = 2, .bias = 16,
     .infinity = Infinity::none, .nan = Nan::negative_zero},
    {.name = "float8_e5m3fnu", .exponent_bits = 5, .mantissa_bits = 3, .bias = 15,
     .sign = Sign::none, .infinity = Infinity::none, .nan = Nan::all_ones},
    {.name = "float8_e8m0fnu", .exponent_bits = 8, .mantissa_bits = 0, .bias = 127,
     .sign = Sign::none, .infinity = Infinity::none, .nan = Nan::all_ones,
     .subnormals = Subnormals::none, .ties = Ties::away},
    {.name = "float6_e2m3fn", .exponent_bits = 2, .mantissa_bits = 3, .bias = 1,
     .infinity = Infinity::none, .nan = Nan::none, .from_nan = FromNan::opposite_sign},
    {.name = "float6_e3m2fn", .exponent_bits = 3, .mantissa_bits = 2, .bias = 3,
     .infinity = Infinity::none, .nan = Nan::none, .from_nan = FromNan::opposite_sign},
    {.name = "float4_e2m1fn", .exponent_bits = 2, .mantissa_bits = 1, .bias = 1,
     .infinity = Infinity::none, .nan = Nan::none, .from_nan = FromNan::opposite_sign},
    {.name = "float4_e3m0fn", .exponent_bits = 3, .mantissa_bits = 0, .bias = 3,
     .infinity = Infinity::none, .nan = Nan::none, .from_nan = FromNan::opposite_sign},
};
// clang-format on

// An unknown name does not compile.
consteval std::size_t row_named(const char* name) {
  for (std::size_t row = 0;; ++row) {
    const char* candidate = formats[row].name;
    int i = 0;
    while (name[i] != '\0' && name[i] == candidate[i]) ++i;
    if (name[i] == candidate[i]) return row;
  }
}

consteval const Format& format_named(const char* name) { return formats[row_named(name)]; }

}  // namespace narrowfloat
