// Operations by table: with at most 65,536 different inputs, work each result out once.
#pragma once

#include "runtime/elementwise/definition.hpp"
#include "runtime/elementwise/narrow_format.hpp"

namespace narrowfloat::runtime {

// Which inputs index a table.
struct Indexing {
  Operand operands[max_operands];               // the indexing inputs, and then the output
  int shifts[max_operands] = {-1, -1, -1, -1};  // of each input's code in the index; -1 if fixed
  std::size_t inputs = 0;
  int bits = 0;

  // With `fix_broadcast`, an input of stride zero is built into the table.
  Indexing(std::span<const Operand> all, bool fix_broadcast);

  bool fits_a_table() const { return bits <= 16; }
  std::size_t entries() const { return std::size_t{1} << bits; }
};

// The table over all the inputs, which is built on first use and kept.
const ResultTable& kept_table(const Operation& operation, const NarrowFormat& format,
                              std::span<const Operand> operands);

// A table with the broadcast inputs built in. Each thread keeps the last that it built.
const ResultTable& table_fixing_inputs(const Operation& operation, const Codec& codec,
                                       std::span<const Operand> operands, const Indexing& indexing);

// Adds `n` to the count of elements in this thread's consecutive calls with these fixed inputs, and
// returns the count. Returns SIZE_MAX if the thread already has their table.
std::size_t count_toward_fixed_table(const Operation& operation, const Codec& codec,
                                     std::span<const Operand> operands, std::size_t n);

// `approximation`, if any, takes the place of the look-up.
Flags look_up(const ResultTable& table, const Indexing& indexing, std::size_t n,
              WordKernel approximation = nullptr);

}  // namespace narrowfloat::runtime
