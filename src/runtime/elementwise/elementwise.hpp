// Applies an operation to arrays or scalars of one format, by the fastest exact route.
#pragma once

#include <optional>

#include "runtime/elementwise/definition.hpp"
#include "runtime/elementwise/route.hpp"

namespace narrowfloat::runtime {

// Returns square for `x ** 2` and sqrt for `x ** 0.5` if the exponent is a Python scalar, or null.
const Operation* simpler_power(const Operation& operation, std::span<const Operand> operands);

// Rounds a Python scalar to the format. Returns nothing if the operation must use it unrounded.
std::optional<std::uint32_t> code_for_scalar(const Operation& operation, const Codec& codec,
                                             double scalar);

// One result of an operation with two inputs; `sticky` is as for `evaluate`.
Encoded<std::uint32_t> apply_to_values(const Operation& operation, const Codec& codec,
                                       const double (&values)[2], bool sticky);

// Runs the call by the given route, which `can_take` must allow.
Flags apply_by(Route route, const Call& call);

// A Python scalar is passed as a float64 operand with stride zero.
Flags apply(const Operation& operation, const NarrowFormat& format, std::span<Operand> operands,
            std::size_t n);

}  // namespace narrowfloat::runtime
