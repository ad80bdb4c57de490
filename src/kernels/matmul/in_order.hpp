// Decoding in line, and in order, for loops whose runs are too short to repay a call of `convert`.
#pragma once

#include "kernels/codec/fast_codec.hpp"
#include "kernels/element.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// Calls `visit` with a function that gives the `step` values at an address of 16-bit codes, and
// says whether there is one for such elements.
template <class Visit>
NARROWFLOAT_INLINE bool with_decoder(Element element, Visit visit) {
  using Codes = const std::uint16_t*;
  if (element.kind != Element::narrow) return false;
  if (element.codec->format.reads_like(format_named("bfloat16")))
    return visit([](Codes at) NARROWFLOAT_BODY { return decode_bfloat16(load<U16>(at)); }), true;
  if constexpr (has_half_conversion) {
    if (element.codec->format.reads_like(format_named("float16")))
      return visit([](Codes at) NARROWFLOAT_BODY { return load_half(at); }), true;
  }
  return false;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
