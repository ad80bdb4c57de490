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

// The table of kernels, such as CastKernels, that was compiled for the active instruction set.
template <class Table>
const Table& kernels() {
#define NARROWFLOAT_TABLE(name, is_supported) &Table::template built_for<Isa::name>,
  static constexpr const Table& (*built_for[])() = {NARROWFLOAT_FOR_EACH_ISA(NARROWFLOAT_TABLE)};
#undef NARROWFLOAT_TABLE
  static const Table& table = built_for[static_cast<int>(active_isa())]();
  return table;
}

}  // namespace narrowfloat::runtime
