// Casts between strided operands of any two element types.
#pragma once

#include "runtime/memory/strided.hpp"

namespace narrowfloat::runtime {

// A cast from complex to a real type other than bool takes the real parts. `first_index` is the
// first element's position in the whole array, which selects its bits for stochastic rounding.
Flags convert(const Operand& from, const Operand& to, std::size_t n, RoundingOptions options = {},
              std::uint64_t seed = 0, std::uint64_t first_index = 0);

// Casts between real types by the given route, which `can_take` must allow.
Flags convert_by(CastRoute route, const Conversion& conversion, const Operand& from,
                 const Operand& to, std::size_t n, std::uint64_t first_index = 0);

// Keeps the low bits, as NumPy's casts between integers do. One side is a narrow integer.
void wrap_integers(const Operand& from, const Operand& to, std::size_t n);

// Casts `rows` rows of `width` elements. A pitch is the distance between rows, in bytes.
Flags convert_rows(const Operand& from, std::ptrdiff_t from_pitch, const Operand& to,
                   std::ptrdiff_t to_pitch, std::size_t rows, std::size_t width);

Flags write_doubles(const double* from, const Operand& to, std::size_t n);

// 64-bit integers and long doubles are rounded to odd, so that a second rounding is still correct.
void read_doubles(const Operand& from, double* to, std::size_t n);

}  // namespace narrowfloat::runtime
