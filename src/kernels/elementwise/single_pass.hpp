// Single-pass kernels take an operation from codes to codes, with no buffer or table in between.
// They are in arithmetic_kernels.hpp, float32_estimates.hpp and rule_kernels.hpp; this is their
// loop.
#pragma once

#include <utility>

#include "kernels/stream.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// `stream` over `operands`, which holds `inputs` arrays of `In` and then one array of `Out`.
template <std::size_t elements_per_step, class In, class Out, std::size_t inputs,
          std::size_t steps_together = 1, class Fast, class Slow>
NARROWFLOAT_INLINE void stream_operands(char* const* operands, std::size_t n, const Fast& fast,
                                        const Slow& slow) {
  [&]<std::size_t... i>(std::index_sequence<i...>) NARROWFLOAT_BODY {
    stream<elements_per_step, steps_together>(n, fast, slow,
                                              reinterpret_cast<Out*>(operands[inputs]),
                                              reinterpret_cast<const In*>(operands[i])...);
  }(std::make_index_sequence<inputs>{});
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
