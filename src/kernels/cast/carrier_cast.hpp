// The halves of a cast. Each goes between a carrier (float32 or float64) and something else.
#pragma once

#include <optional>

#include "kernels/cast/interface.hpp"
#include "kernels/cast/random.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

void decode_to(const Codec& codec, const void* codes, float* to, std::size_t n);
void decode_to(const Codec& codec, const void* codes, double* to, std::size_t n);

Flags encode_from(const Codec& codec, const float* from, void* codes, std::size_t n,
                  RoundingOptions options, const RandomBits& random);
Flags encode_from(const Codec& codec, const double* from, void* codes, std::size_t n,
                  RoundingOptions options, const RandomBits& random);

// Stochastic rounding with bits from memory, laid out as PrecisionKernels describes.
template <class Real>
Flags encode_with_bits(const Codec& codec, const Real* from, void* codes, std::size_t n,
                       RoundingOptions options, const std::uint32_t* random);

// Both halves in one pass, with no options, for the sources that decode in a few instructions.
std::optional<Flags> recode(const Codec& from, const void* in, const Codec& to, void* out,
                            std::size_t n);

Flags round_results(const Codec& codec, const double* from, void* codes, std::size_t n,
                    bool& saw_nonfinite);

}  // namespace narrowfloat::NARROWFLOAT_TARGET
