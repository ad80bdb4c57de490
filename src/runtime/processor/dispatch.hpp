// Chooses the instruction set and its features, once, and hands out the kernels.
#pragma once

#include <string_view>
#include <vector>

#include "kernels/kernels.hpp"

namespace narrowfloat::runtime {

// Those that this build has and this processor runs, slowest first.
std::vector<std::string_view> available_isa_names();

// The fastest available, or the one that NARROWFLOAT_ISA names. Throws std::invalid_argument.
Isa active_isa();
std::string_view active_isa_name();
std::vector<std::string_view> active_feature_names();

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
