// An operation by its definition: decode to float64, evaluate, round once.
#pragma once

#include <span>

#include "kernels/elementwise/interface.hpp"
#include "runtime/cast/convert.hpp"

namespace narrowfloat::runtime {

std::span<const Operation> operations();

inline std::size_t index_of(const Operation& operation) {
  return static_cast<std::size_t>(&operation - operations().data());
}

// Throws std::out_of_range.
const Operation& operation_named(std::string_view name);

// The most elements that `evaluate` takes.
inline constexpr std::size_t double_block = 512;

// With `sticky`, an inexact result of a basic (IEEE) operation is rounded to odd, so that a second
// rounding is still correct. Only fma and Python scalars need that: float64 is wide enough for the
// rest. With `cancels_downward` too, terms that cancel give -0, as they do when rounding down.
void evaluate(const Operation& operation, const Codec& codec, const double* const* in,
              double* const* out, std::size_t n, bool sticky, bool cancels_downward = false);

// The flags that an infinite or NaN result raises, worked out from the result and its inputs.
Flags judge(const Codec& codec, double result, std::span<const double> inputs);

// Rounds a result to a code, and gives the flags of both the operation and the rounding.
Encoded<std::uint32_t> round_result(const Codec& codec, double result,
                                    std::span<const double> inputs);

// Operands may have any element type; a float32 or float64 output makes `codec` irrelevant.
Flags apply_definition(const Operation& operation, const Codec& codec,
                       std::span<const Operand> operands, std::size_t n);

bool needs_sticky(const Operation& operation, std::span<const Operand> operands);

}  // namespace narrowfloat::runtime
