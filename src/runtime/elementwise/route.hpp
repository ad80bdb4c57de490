// The *routes* by which an element-wise operation on floats can run, and the choice among them. All
// are tested against `definition`, in bits and flags. For casts, see kernels/cast/route.hpp.
#pragma once

#include "runtime/elementwise/narrow_format.hpp"
#include "runtime/memory/strided.hpp"

namespace narrowfloat::runtime {

enum class Route {
  one_value,                // scalar code, which is done before a vector kernel has started
  single_pass,              // a vector kernel from codes to codes
  single_pass_fixed_input,  // the same, with one input decoded only once
  table,                    // look each result up, if the inputs have at most 16 bits in all
  table_fixed_input,        // the same, with the inputs that do not vary built into the table
  polynomial,               // a float32 approximation that has matched the table on every input
  definition,               // decode to float64, evaluate, round
};

// An operation on `n` elements. An input that is not narrow is a Python scalar or an integer.
struct Call {
  const Operation& operation;
  const NarrowFormat& format;
  std::span<const Operand> operands;
  std::size_t n;

  // Which of two inputs is the fixed one: the second if it is broadcast, and otherwise the first.
  std::size_t fixed_input() const { return operands[1].stride == 0; }
};

// Whether the route gives the right result.
bool can_take(Route route, const Call& call);

// Returns the fastest route, and counts the call toward building a table that does not exist yet.
Route choose_route(const Call& call);

}  // namespace narrowfloat::runtime
