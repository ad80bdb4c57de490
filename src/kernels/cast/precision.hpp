// Rounding to any precision, and stochastic rounding with random bits that lie in memory.
#pragma once

#include "kernels/cast/conversion.hpp"
#include "kernels/kernels.hpp"

namespace narrowfloat {

// A format with IEEE 754's bias, subnormals and infinities. It needs two exponent bits or more.
struct Precision {
  int exponent_bits, mantissa_bits;
};

// `random` has a word for each element, with its bits at the top. A value goes away from zero if
// those bits, added to the ones that it drops, carry.
struct PrecisionKernels {
  // Kernels read whole vectors of `random`, so this many zeros must follow its last word.
  static constexpr std::size_t random_padding = 32;

  // `carrier` is float32 or float64, and holds the precision. Only stochastic rounding reads
  // `random`.
  Flags (*round_to)(Precision, RoundingOptions, Element::Kind carrier, const void* from,
                    const std::uint32_t* random, void* to, std::size_t n);
  // A stochastic cast from float32 or float64 to a narrow format.
  Flags (*encode)(const Conversion&, const void* from, const std::uint32_t* random, void* to,
                  std::size_t n);
  // Rounds stochastically to whole numbers, in place. `carrier` may also be long double.
  void (*round_to_whole)(Element::Kind carrier, void* values, const std::uint32_t* random,
                         std::size_t n);

  // Both fill `random`: with `count` bits for each position from `index` on, or with the bits of
  // unsigned integers.
  void (*draw_bits)(std::uint64_t seed, std::uint64_t index, int count, std::uint32_t* random,
                    std::size_t n);
  void (*read_bits)(Element, const void* from, std::uint32_t* random, std::size_t n);

  template <Isa>
  static const PrecisionKernels& built_for();
};

}  // namespace narrowfloat
