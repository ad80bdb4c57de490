// The multiply-add at the heart of a product, on 32-bit words that hold one float32 or two
// bfloat16.
#pragma once

#include "kernels/matmul/io.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

inline constexpr Codec bfloat16{format_named("bfloat16")};

NARROWFLOAT_INLINE Floats split_bfloat16(U32 pairs) {
  return {as<F32>(pairs << 16), as<F32>(pairs & 0xffff0000)};
}

// Three kinds of arithmetic, each with `per_word` elements in a word: Singles, TinyPairs and Pairs.
struct Singles {
  static constexpr std::size_t per_word = 1;
  NARROWFLOAT_INLINE static F32 add(U32 a, U32 b, F32 sum) {
    return multiply_add(as<F32>(a), as<F32>(b), sum);
  }
};

// For pairs too small for the processor's pair instruction, which `Pairs` uses.
struct TinyPairs {
  static constexpr std::size_t per_word = 2;
  NARROWFLOAT_INLINE static F32 add(U32 a, U32 b, F32 sum) {
    const Floats x = split_bfloat16(a), y = split_bfloat16(b);
    return multiply_add(x.low, y.low, multiply_add(x.high, y.high, sum));
  }
};

inline constexpr bool has_pair_instruction = may_use<Feature::bf16>;
struct Pairs : TinyPairs {
  NARROWFLOAT_INLINE static F32 add(U32 a, U32 b, F32 sum) { return dot_bfloat16(a, b, sum); }
};

inline bool multiplies_pairs(const Matmul& product) {
  return uses<Feature::bf16>() && fits_bfloat16(product.left) && fits_bfloat16(product.right);
}

// The pair instruction flushes subnormals. It loses nothing if no input is one, and every product,
// and so every sum, is a multiple of 2^-126. The last place of a bfloat16 is 2^(exponent field -
// 134), so the lowest fields of the two factors must add up to this.
inline constexpr int exponents_needed = 2 * 134 - 126;

// The smallest of the bfloat16 seen that are not zero.
class Smallest {
 public:
#ifdef NARROWFLOAT_BFLOAT16_KEEPS_SUBNORMALS
  NARROWFLOAT_INLINE void see(U16) {}  // none is too small, so the compiler drops every search
#else
  NARROWFLOAT_INLINE void see(U16 codes) { least_ = lane_min(least_, codes + codes - 1); }
#endif

  // Its exponent field; for a subnormal, a number too low for any partner.
  NARROWFLOAT_INLINE int exponent() const {
    const int field = (fold_lanes(least_, [](auto a, auto b) { return lane_min(a, b); }) + 1) >> 8;
    return field == 0 ? -256 : field;
  }

  NARROWFLOAT_INLINE bool is_below(int field) const {
    return any_greater(splat<U16>((std::clamp(field, 1, 256) << 8) - 1), least_);
  }

 private:
  U16 least_ = ~U16{};
};

// Over `runs` runs of `count` words, `pitch` words apart.
inline int lowest_exponent(const void* words, std::size_t count, std::size_t runs,
                           std::size_t pitch) {
  Smallest even, odd;
  for (std::size_t run = 0; run < runs; ++run, std::swap(even, odd)) {
    const std::uint32_t* at = static_cast<const std::uint32_t*>(words) + run * pitch;
    for (std::size_t i = 0; i < count; i += lanes<std::uint32_t>) even.see(load<U16>(at + i));
  }
  return std::min(even.exponent(), odd.exponent());
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
