// Each folder of kernels offers the rest of the module a table of functions, in its interface.hpp,
// which does not depend on the instruction set.
//
// Kernels work on contiguous memory of any alignment, on one thread, and expect round-to-nearest
// with flush-to-zero off. They return IEEE flags judged from the values, and may leave anything in
// the processor's own flags.
#pragma once

#include "kernels/element.hpp"

namespace narrowfloat {

enum class Isa { generic, neon, avx2, avx512bw, avx512 };

// Each table of kernels has a `built_for<isa>()`, which its source defines with this macro.
#define NARROWFLOAT_EXPORT_KERNELS(Table, value) \
  template <Isa>                                 \
  const Table& Table::built_for() {              \
    return value;                                \
  }                                              \
  template const Table& Table::built_for<Isa::NARROWFLOAT_TARGET>()

}  // namespace narrowfloat
