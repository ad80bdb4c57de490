// ggml's Q4_0: a float16 scale, and 32 codes of 4 bits that stand for -8 to 7. Byte j of the codes
// holds weight j in its low half, and weight j + 16 in its high half.
#include "kernels/blocks/interleaved_runs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct Q4_0 {
  static constexpr std::size_t weights = 32, bytes = 18;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    to.set_scale<32>(0, read_half(block));
    to.set_nibbles(0, block + 2, [](Group codes, int) { return codes - 8; });
  }

  // The value of the largest magnitude becomes -8, so the scale may be negative.
  static Flags encode(const float* values, std::uint8_t* block) {
    float extreme = 0;
    for (std::size_t j = 0; j < weights && extreme == extreme; ++j) {
      if (!(std::abs(values[j]) <= std::abs(extreme))) extreme = values[j];
    }
    const float scale = extreme / -8, factor = std::abs(scale) >= 0x1p-126f ? 1 / scale : 0;
    const auto code = [&](float value) {
      const float shifted = value * factor + 8.5f;
      return shifted == shifted ? std::min(static_cast<int>(shifted), 15) : 8;
    };
    for (int j = 0; j < 16; ++j)
      block[2 + j] = static_cast<std::uint8_t>(code(values[j]) | code(values[j + 16]) << 4);
    return write_half(scale, block) | (std::isinf(scale) ? flag::invalid : 0);
  }
};

struct Q4_0Source : HalfScaledRuns<Q4_0::bytes> {
  static constexpr float gain = 1;
#if NARROWFLOAT_VECTOR_BYTES == 64
  static constexpr int vectors = 2;
  static constexpr auto order = in_order;
  static constexpr bool has_long_blocks = true;

  // One vector holds the values of all 16 codes under a scale, so that each weight is a look-up.
  struct Chunk {
    U32 bytes;
    F32 values, scale = splat<F32>(1);
    NARROWFLOAT_INLINE F32 operator[](std::size_t v) const {
      return permute(values, bytes >> 4 * v);
    }
  };
  NARROWFLOAT_INLINE Chunk load(Row row, std::size_t i, Stage) const {
    return {load_bytes_wide(codes_of(row, i)), (lane_indices<F32>() - 8) * scale_of(row, i)};
  }
#else
  static constexpr int vectors = 8;
  static constexpr auto order = Nibbles::order([](std::size_t n) { return n % 2 * 16 + n / 2; });

  NARROWFLOAT_INLINE Nibbles load(Row row, std::size_t i, Stage) const {
    return {as<U16>(load_groups(codes_of(row, i), Q4_0::bytes)), splat<F32>(8),
            spread<byte_groups>([&](std::size_t group)
                                    NARROWFLOAT_BODY { return scale_of(row, i, group); }),
            i};
  }
#endif
};

}  // namespace

extern constexpr BlockLayout q4_0_layout = interleaved<Q4_0>("q4_0", dot_directly<Q4_0Source>);

}  // namespace narrowfloat::NARROWFLOAT_TARGET
