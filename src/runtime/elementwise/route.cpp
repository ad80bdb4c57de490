#include "runtime/elementwise/route.hpp"

#include <algorithm>

#include "runtime/elementwise/tables.hpp"

namespace narrowfloat::runtime {
namespace {

// A table with a fixed input is built once consecutive calls have had this many elements for each
// of its entries. The faster the route that the table replaces, the more uses it needs to pay.
constexpr std::size_t uses_to_beat_definition = 3, uses_to_beat_single_pass = 128;
constexpr std::size_t uses_to_beat_estimates = 16;
// Counting shorter calls would cost them more than the table saves.
constexpr std::size_t least_to_count = 512;

// A table over all inputs is built once the calls without it have cost half as much as building it
// would. A call's fixed overhead counts as this many elements.
constexpr std::size_t call_overhead = 8;

bool has_narrow_inputs(const Call& call) {
  return std::ranges::all_of(call.operands.first(call.operation.inputs.size()),
                             [](const Operand& x) { return x.element.kind == Element::narrow; });
}

const ResultTable* built_table(const Call& call) {
  return call.format.tables[index_of(call.operation)].table.load(std::memory_order_acquire);
}

// A table flushes subnormals if the format does, which an operation that selects must not do.
bool table_can_hold(const Call& call) {
  const bool flushes = call.format.codec.format.subnormals == Subnormals::flushed;
  return call.operation.outputs == "x" && !(call.operation.role == Role::selects && flushes);
}

[[gnu::always_inline]] inline bool allows(Route route, const Call& call) {
  const auto& [operation, format, operands, n] = call;
  const bool is_binary = operation.inputs.size() == 2;
  switch (route) {
    case Route::one_value:
      return n == 1 && operation.is_basic && is_binary && has_narrow_inputs(call);
    case Route::single_pass:
      return operation.single_pass && has_narrow_inputs(call) &&
             operation.single_pass(format.codec);
    case Route::single_pass_fixed_input: {
      if (!is_binary || operands[call.fixed_input()].stride != 0) return false;
      const auto kernel_for = operation.single_pass_fixing[call.fixed_input()];
      return kernel_for && has_narrow_inputs(call) && kernel_for(format.codec);
    }
    case Route::table: return table_can_hold(call) && Indexing(operands, false).fits_a_table();
    case Route::table_fixed_input: {
      if (operation.inputs.size() == 1 || !table_can_hold(call)) return false;
      const Indexing varying(operands, true);
      return varying.inputs == 1 && varying.fits_a_table();
    }
    case Route::polynomial:
      return operation.approximation && built_table(call) && built_table(call)->approximation;
    case Route::definition: return true;
  }
  return false;
}

bool repays_fixed_table(const Call& call, std::size_t uses_each) {
  return call.n >= least_to_count && allows(Route::table_fixed_input, call) &&
         count_toward_fixed_table(call.operation, call.format.codec, call.operands, call.n) >=
             uses_each << 8 * call.format.codec.bytes;
}

bool repays_kept_table(const Call& call) {
  if (built_table(call)) return true;
  auto& elements_without = call.format.tables[index_of(call.operation)].elements_without;
  return (elements_without += call.n + call_overhead) >=
         Indexing(call.operands, false).entries() / 2;
}

}  // namespace

bool can_take(Route route, const Call& call) { return allows(route, call); }

Route choose_route(const Call& call) {
  using enum Route;
  if (allows(one_value, call)) return one_value;
  if (allows(single_pass, call)) {
    // With one operand fixed, arithmetic on bytes has only 256 results.
    if (call.operation.is_basic && call.format.codec.bytes == 1 &&
        repays_fixed_table(call, uses_to_beat_single_pass)) {
      return table_fixed_input;
    }
    if (call.operation.is_estimated() && repays_fixed_table(call, uses_to_beat_estimates))
      return table_fixed_input;
    return call.n > 1 && allows(single_pass_fixed_input, call) ? single_pass_fixed_input
                                                               : single_pass;
  }
  if (repays_fixed_table(call, uses_to_beat_definition)) return table_fixed_input;
  if (allows(polynomial, call)) return polynomial;
  return allows(table, call) && repays_kept_table(call) ? table : definition;
}

}  // namespace narrowfloat::runtime
