// Sources (sources.hpp) of quantised weights that leave the scaling to the loops, and their chunks.
#pragma once

#include "kernels/matmul/sources.hpp"
#include "simd/bytes.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// Such a source has a `gain`, which is a power of two. A weight is chunk[v] * chunk.scale / gain.
template <class Source>
constexpr bool defers_scales = requires(Source source) { source.gain; };

// Such a source may also have a `Stage`. `prepare(run, first, count, stage, ahead)` then fills one
// for up to `span` weights, and `load(run, i, stage)` reads it.
template <class Source>
constexpr bool has_stage = requires { typename Source::Stage; };

// If it `has_offsets`, its stage has one for each 16 weights, to be added to them. The loops
// multiply those by the sums of 16 activations.
template <class Source>
constexpr bool has_offsets = requires { requires Source::has_offsets; };

// The sums of such a source are too large by this factor, so that no step underflows sooner than it
// would with the true weights. A sum that overflows is computed again.
inline constexpr float magnification = 0x1p32f;

// A chunk that is held as signed bytes. Its gain is 2^24.
template <std::size_t count>
struct SignedBytes {
  U8 bytes[count];
  F32 scale;

  NARROWFLOAT_INLINE F32 operator[](std::size_t v) const {
    return byte_to_float(bytes[v / 4], v % 4);
  }
};

// The chunk of a source that has offsets: bytes below 128, lane by lane. They are masked where they
// lie, so vector v falls short of the gain of 2^24 by this factor, which its activations make up.
constexpr float shortfall(std::size_t v) { return static_cast<float>(1 << (24 - v % 4 * 8)); }

template <std::size_t count, std::uint32_t mask>
struct MaskedBytes {
  U32 words[count];
  F32 scale;

  NARROWFLOAT_INLINE F32 operator[](std::size_t v) const {
    return __builtin_convertvector(as<I32>(words[v / 4] & mask << v % 4 * 8), F32);
  }
};

// A chunk of signed bytes in memory, with the order and the gain that `load_signed_bytes` gives.
struct StoredBytes {
  static constexpr bool is_lane_by_lane = vector_bytes == 16;
  static constexpr auto order = lane_by_lane < is_lane_by_lane ? 4 : 1 > ;
  static constexpr float gain = is_lane_by_lane ? 0x1p24f : 1;
  const char* codes;
  F32 scale;

  NARROWFLOAT_INLINE F32 operator[](std::size_t v) const {
    return load_signed_bytes(codes + v / 4 * vector_bytes, v % 4);
  }
};

// A chunk of 4-bit codes less a zero point, with a gain of 1. One mask leaves a code in the
// mantissa of a float whose last place there is worth 1, and one subtraction leaves its value:
//
//   1111 1111 1111 1111 dddd cccc bbbb aaaa  &  0 [exponent of 2^19] 000 0000 0000 0000 1111 0000
//   = 2^19 + b
//
// Shuffles and conversions would compete with the multiplications for the processor's ports.
struct Nibbles {
  U16 codes;
  F32 zero_point, scale;
  std::size_t index;  // of its first weight

  // Vector v has nibble v % 4 of 16-bit word v / 4 * 4 + lane % 4 of each group of bytes.
  NARROWFLOAT_INLINE F32 operator[](std::size_t v) const {
    const auto shift = static_cast<int>(v % 4 * 4);
    const std::uint32_t unit = Float32::power_of_two(23 - shift);
    const U32 words = v < 4 ? widen_under_ones<0>(codes) : widen_under_ones<1>(codes);
    const F32 mask = kept_in_register(as<F32>(splat<U32>(unit | 15u << shift)), index, v);
    return as<F32>(words & as<U32>(mask)) -
           kept_in_register(std::bit_cast<float>(unit) + zero_point, index, v);
  }

  // `element_at(n)` is the element that nibble n of a group's 32 stands for.
  static constexpr auto order(auto element_at) {
    return order_of<8 * lanes<float>>([=](std::size_t place) {
      const std::size_t v = place / lanes<float>, lane = place % lanes<float>;
      return lane / 4 * 32 + element_at((v / 4 * 4 + lane % 4) * 4 + v % 4);
    });
  }
};

// An 8-bit float with its fields moved to where float16 has them is its value times a power of two.
// Those are staged, because x86 converts float16 from memory with fewer ports than from a register.
template <class Runs>
class HalfByteSource : public Runs {
 public:
  static constexpr int bits = 8, vectors = 4;
  static constexpr auto order =
      order_of<vector_bytes>([](std::size_t place) { return place % step * 2 + place / step; });
  static constexpr std::size_t span = 256;
  struct alignas(64) Stage {
    std::uint16_t halves[span];
  };
  float gain;

  struct Chunk {
    const std::uint16_t* halves;
    F32 scale;

    NARROWFLOAT_INLINE F32 operator[](std::size_t v) const {
      return load_half_vector(halves + v * lanes<float>);
    }
  };

  static bool serves(const Codec& codec) {
    const Format& format = codec.format;
    return HalfDecoder::serves(codec) && format.bits() == 8 && format.is_signed() &&
           format.bias >= 0 && format.bias <= 16;
  }

  explicit HalfByteSource(const Codec& codec, Runs runs = {}) : Runs(runs) {
    const int spare = 10 - codec.format.mantissa_bits;
    gain = std::bit_cast<float>(Float32::power_of_two(codec.format.bias - 15));
    exponent_gap_ = 5 - codec.format.exponent_bits;
    mask_ = static_cast<std::uint16_t>(0x8000 | 0x7f << spare);
    largest_ = static_cast<std::uint8_t>(lane_min(codec.max_code, 0x7bffu >> spare));
    has_lone_nan_ = codec.format.nan == Nan::negative_zero;
  }

  // If float16 would misread a code, the stage is filled with NaN, so that the sums are done again.
  NARROWFLOAT_INLINE void prepare(Row row, std::size_t first, std::size_t count, Stage& stage,
                                  std::ptrdiff_t /*ahead*/) const {
    U8 largest{};
    const auto codes_at = [&](std::size_t i) NARROWFLOAT_BODY {
      return NARROWFLOAT_TARGET::load<U8>(row.codes + first + i);
    };
    const auto stage_all = [&](std::size_t n) NARROWFLOAT_BODY {
      for (std::size_t i = 0; i < n; i += vector_bytes) {
        const U8 codes = codes_at(i);
        largest = lane_max(largest, codes + codes);
        store(stage.halves + i, as<U16>(as<I16>(as<U16>(codes) << 8) >> exponent_gap_) & mask_);
        store(stage.halves + i + step, as<U16>(as<I16>(codes) >> exponent_gap_) & mask_);
      }
    };
    count == span ? stage_all(span) : stage_all(count);  // the first is unrolled
    for (std::size_t i = 0; has_lone_nan_ && i < count; i += vector_bytes)
      largest |= as<U8>(codes_at(i) == 0x80);
    if (any_greater(largest, splat<U8>(2 * largest_))) [[unlikely]]
      std::memset(stage.halves, 0xff, sizeof stage);
  }

  NARROWFLOAT_INLINE Chunk load(const auto& run, std::size_t i, const Stage& stage) const {
    return {stage.halves + i % span, splat<F32>(this->scale_of(run, i))};
  }

 private:
  int exponent_gap_;
  std::uint16_t mask_;
  std::uint8_t largest_;
  bool has_lone_nan_;
};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
