// In a sign-and-magnitude code, the greatest and the least value, and a NaN if there is one, are
// among the extremes of the codes taken as integers. Finding those needs no decoding.
#pragma once

#include <type_traits>

#include "kernels/codec/fast_codec.hpp"
#include "kernels/reduce/interface.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// The extremes of the codes that each lane has seen.
template <class Code>
struct Candidates {
  using V = Vector<Code>;
  using Signed = Vector<std::make_signed_t<Code>>;

  NARROWFLOAT_INLINE explicit Candidates(V first)
      : signed_max(as<Signed>(first)), signed_min(signed_max), max(first), min(first) {}

  NARROWFLOAT_INLINE void see(V codes) { join(Candidates(codes)); }

  NARROWFLOAT_INLINE void join(const Candidates& other) {
    signed_max = lane_max(signed_max, other.signed_max);
    signed_min = lane_min(signed_min, other.signed_min);
    max = lane_max(max, other.max), min = lane_min(min, other.min);
  }

  Signed signed_max, signed_min;  // the minimum finds a NaN that has the code of negative zero
  V max, min;
};

// Of a vector of codes or more. A code may be seen twice, so the vectors at the ends overlap
// others.
template <class Code>
NARROWFLOAT_INLINE Candidates<Code> candidates_of(const Code* codes, std::size_t n) {
  using V = Vector<Code>;
  constexpr std::size_t width = lanes<Code>;
  // With two sets, no comparison waits for the one before.
  Candidates<Code> even(load<V>(codes)), odd = even;
  // The other vectors are aligned, so that none straddles two cache lines.
  std::size_t i = width - reinterpret_cast<std::uintptr_t>(codes) % vector_bytes / sizeof(Code);
  for (; i + 2 * width < n; i += 2 * width) {
    prefetch(codes + i, reduction_prefetch);
    if constexpr (vector_bytes == 64) prefetch(codes + i + width, reduction_prefetch);
    even.see(load<V>(codes + i)), odd.see(load<V>(codes + i + width));
  }
  prefetch(codes, reduction_prefetch), prefetch(codes + i, reduction_prefetch);
  if (i + width < n) even.see(load<V>(codes + i));
  odd.see(load<V>(codes + n - width));
  even.join(odd);
  return even;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
