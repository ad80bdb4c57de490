// Operations by table: with at most 65,536 different inputs, work each result out once.
#pragma once

#include <optional>

#include "runtime/definition.hpp"
#include "runtime/narrow_format.hpp"

namespace narrowfloat::runtime {

// Applies the operation if a table exists or is now worth building. Tables over all the inputs
// are kept; of those that have a broadcast operand built in, only the last.
std::optional<Flags> apply_table(const Operation& operation, const NarrowFormat& format,
                                 std::span<const Operand> operands, std::size_t n);

// Converts by a table that serves this call alone, if that pays: for many bytes to bytes.
std::optional<Flags> convert_by_table(const Conversion& conversion, const Operand& from,
                                      const Operand& to, std::size_t n);

}  // namespace narrowfloat::runtime
