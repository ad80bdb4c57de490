// A grid gives the element nearest to each lane, as a float. Searches use one to foresee an error.
#pragma once

#include "kernels/blocks/runs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// NaN gives `least`.
NARROWFLOAT_INLINE F32 clamped(F32 x, float least, float most) {
  return lane_min(lane_max(x, splat<F32>(least)), splat<F32>(most));
}

struct IntegerGrid {
  float least, most;

  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    constexpr float no_fractions = 0x1.8p23f;
    return clamped(x, least, most) + no_fractions - no_fractions;
  }
  // The place of the nearest element, from the least.
  NARROWFLOAT_INLINE I32 code_of(F32 x) const {
    return __builtin_convertvector((*this)(x)-least, I32);
  }
};

// Adding a number whose last place is the format's, and taking it away again, rounds to the format.
class FloatGrid {
 public:
  explicit FloatGrid(const Codec& codec)
      : most_(static_cast<float>(std::min<double>(codec.largest(), float32_max))),
        least_(codec.format.is_signed() ? -most_ : 0),
        smallest_normal_(static_cast<float>(codec.smallest_normal())),
        to_last_place_(std::ldexp(1.5f, 23 - codec.format.mantissa_bits)) {}

  NARROWFLOAT_INLINE F32 operator()(F32 x) const {
    x = clamped(x, least_, most_);
    // The upper limit keeps the addend finite, and leaves larger values unrounded.
    const F32 binade = clamped(as<F32>(as<U32>(x) & Float32::infinity), smallest_normal_, 0x1p100f);
    const F32 addend = binade * to_last_place_;
    return x + addend - addend;
  }

 private:
  float most_, least_, smallest_normal_, to_last_place_;
};

// Any 16 values in rising order, by bisection.
class TableGrid {
 public:
  explicit TableGrid(const std::int8_t* values) {
    std::copy_n(values, 16, values_);
    for (std::size_t count = 1; count < 16; count *= 2) {
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t above = (2 * i + 1) * 8 / count;
        edges_[count + i] = (values_[above - 1] + values_[above]) / 2;
      }
    }
  }

  NARROWFLOAT_INLINE F32 operator()(F32 x) const { return look_up<16>(values_, code_of(x)); }
  NARROWFLOAT_INLINE I32 code_of(F32 x) const {
    I32 code = -(x > edges_[1]);
    code += code - (x > look_up<2>(edges_ + 2, code));
    code += code - (x > look_up<4>(edges_ + 4, code));
    return code + code - (x > look_up<8>(edges_ + 8, code));
  }

 private:
  template <int count>
  NARROWFLOAT_INLINE static F32 look_up(const float* entries, I32 indices) {
    if constexpr (count <= lanes<float>) {
      return permute(load<F32>(entries), as<U32>(indices));
    } else {
      return (indices & count / 2) == 0 ? look_up<count / 2>(entries, indices)
                                        : look_up<count / 2>(entries + count / 2, indices);
    }
  }

  float values_[16];
  float edges_[16 + lanes<float>] = {};  // a binary tree, whose root is at 1
};

template <class Visit>
NARROWFLOAT_INLINE auto with_grid(const Choices& choices, Visit visit) {
  if (choices.values) return visit(TableGrid(choices.values));
  return visit(
      IntegerGrid{static_cast<float>(choices.least_code), static_cast<float>(choices.most_code)});
}

template <class Visit>
NARROWFLOAT_INLINE auto with_grid(const BlockScheme& scheme, Visit visit) {
  if (scheme.element.codec) return visit(FloatGrid(*scheme.element.codec));
  const IntegerFormat format = scheme.element.integer_format();
  const Choices integers{.least_code = format.min(), .most_code = format.max()};
  return with_grid(scheme.layout->bytes ? scheme.layout->choices : integers, visit);
}

// 0 where the reciprocal would overflow.
NARROWFLOAT_INLINE F32 reciprocal_or_zero(F32 x) {
  return lane_max(x, -x) >= 0x1p-126f ? 1 / x : F32{};
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
