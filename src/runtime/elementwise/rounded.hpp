// Arithmetic and casts under a rounding mode that the user has chosen.
#pragma once

#include <atomic>

#include "runtime/elementwise/definition.hpp"

namespace narrowfloat::runtime {

// Rounding options, and the stream of random bits that all stochastic rounding under them shares.
class RoundingMode {
 public:
  RoundingMode(RoundingOptions chosen, std::uint64_t chosen_seed)
      : options(chosen), seed(chosen_seed) {}

  const RoundingOptions options;
  const std::uint64_t seed;

  // Reserves the stream's next `n` places, and returns the first.
  std::uint64_t take_places(std::size_t n) { return used_.fetch_add(n, std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> used_{0};
};

bool follows_rounding_mode(const Operation& operation);

// Rounds each exact result once. The output is narrow, and an input is of its format or float64.
Flags apply_rounded(const Operation& operation, std::span<const Operand> operands, std::size_t n,
                    RoundingMode& mode);

inline Flags convert_rounded(const Operand& from, const Operand& to, std::size_t n,
                             RoundingMode& mode) {
  return convert(from, to, n, mode.options, mode.seed, mode.take_places(n));
}

}  // namespace narrowfloat::runtime
