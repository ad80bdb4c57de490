// Casts between strided operands of any two element types.
#pragma once

#include "runtime/memory/strided.hpp"

namespace narrowfloat::runtime {

// From complex to a real type other than bool, this takes the real parts. `first_index` is the
// position of the first element in the whole array.
Flags convert(const Operand& from, const Operand& to, std::size_t n, RoundingOptions options = {},
              std::uint64_t seed = 0, std::uint64_t first_index = 0);

// Between real types, by a route that `can_take` allows.
Flags convert_by(CastRoute route, const Conversion& conversion, const Operand& from,
                 const Operand& to, std::size_t n, std::uint64_t first_index = 0);

// Keeps the low bits, as NumPy's casts between integers do. One side is a narrow integer.
void wrap_integers(const Operand& from, const Operand& to, std::size_t n);

// `rows` rows of `width` elements, which start `from_pitch` and `to_pitch` bytes apart.
Flags convert_rows(const Operand& from, std::ptrdiff_t from_pitch, const Operand& to,
                   std::ptrdiff_t to_pitch, std::size_t rows, std::size_t width);

Flags write_doubles(const double* from, const Operand& to, std::size_t n);

// The values of `from` as doubles; 64-bit integers and long doubles get sticky low bits.
void read_doubles(const Operand& from, double* to, std::size_t n);

}  // namespace narrowfloat::runtime
