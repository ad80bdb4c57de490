// Casts that round to a chosen precision, or with chosen random bits.
#pragma once

#include <optional>

#include "kernels/cast/precision.hpp"
#include "runtime/memory/strided.hpp"

namespace narrowfloat::runtime {

struct CastControl {
  RoundingOptions options;
  std::uint64_t seed = 0;
  int random_bits = 0;  // how many to draw for each element, up to 32; 0 leaves it to the cast
  std::optional<Precision> precision = {};  // for a target of float32 or float64 that holds it
};

// As `convert`, between real types. `operands` are the source and the target. Between them may come
// unsigned integers of up to 32 bits, which stochastic rounding then uses as its random bits.
Flags convert_controlled(std::span<const Operand> operands, std::size_t n,
                         const CastControl& control, std::uint64_t first_index = 0);

}  // namespace narrowfloat::runtime
