// Arithmetic and casts under a rounding mode that the user has chosen.
#pragma once

#include <atomic>

#include "runtime/cast/controlled.hpp"
#include "runtime/elementwise/definition.hpp"

namespace narrowfloat::runtime {

// Rounding options, and the stream of random bits that all stochastic rounding under them shares.
class RoundingMode : public CastControl {
 public:
  explicit RoundingMode(const CastControl& chosen) : CastControl(chosen) {}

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
  if (mode.random_bits == 0)
    return convert(from, to, n, mode.options, mode.seed, mode.take_places(n));
  const Operand operands[] = {from.component(0), to};
  return convert_controlled(operands, n, mode, mode.take_places(n));
}

}  // namespace narrowfloat::runtime
