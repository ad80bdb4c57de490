// Chooses the instruction set, once, and hands out its kernels.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/kernels.hpp"

namespace narrowfloat::runtime {

std::string_view name_of(Isa isa);

// Those that this build has and this processor runs, slowest first.
std::vector<Isa> available_isas();

// The fastest available, or the one that NARROWFLOAT_ISA names. Throws std::invalid_argument.
Isa active_isa();

template <class Table>
const Table& kernels() {
  static const Table& table = []() -> const Table& {
    switch (active_isa()) {
#if defined(__x86_64__)
      case Isa::avx2: return Table::template built_for<Isa::avx2>();
      case Isa::avx512bw: return Table::template built_for<Isa::avx512bw>();
      case Isa::avx512: return Table::template built_for<Isa::avx512>();
#elif defined(__aarch64__)
      case Isa::neon: return Table::template built_for<Isa::neon>();
#endif
      default: return Table::template built_for<Isa::generic>();
    }
  }();
  return table;
}

}  // namespace narrowfloat::runtime
