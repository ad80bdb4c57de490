// Each folder of kernels offers the rest of the module a table of functions, in its interface.hpp,
// which does not depend on the instruction set.
//
// Kernels work on contiguous memory of any alignment, on one thread, and expect round-to-nearest
// with flush-to-zero off. They return IEEE flags judged from the values, and may leave anything in
// the processor's own flags.
#pragma once

#include "instruction_sets.hpp"
#include "kernels/element.hpp"

namespace narrowfloat {

[[gnu::always_inline]] constexpr std::size_t divide_up(std::size_t n, std::size_t unit) {
  return (n + unit - 1) / unit;
}

// The instruction sets of this build, which src/CMakeLists.txt lists.
#define NARROWFLOAT_ENUMERATOR(name, is_supported) name,
enum class Isa { NARROWFLOAT_FOR_EACH_ISA(NARROWFLOAT_ENUMERATOR) };
#undef NARROWFLOAT_ENUMERATOR

// Each table of kernels has a `built_for<isa>()`, which its source defines with this macro.
#define NARROWFLOAT_EXPORT_KERNELS(Table, value) \
  template <Isa>                                 \
  const Table& Table::built_for() {              \
    return value;                                \
  }                                              \
  template const Table& Table::built_for<Isa::NARROWFLOAT_TARGET>()

}  // namespace narrowfloat
