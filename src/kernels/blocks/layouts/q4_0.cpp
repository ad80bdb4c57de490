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

  static constexpr Choices choices{.group = 32, .least_code = -8, .most_code = 7};
  static void pack_codes(const Chosen& chosen, std::uint8_t* block) {
    pack_runs<16, 4>(chosen.codes, block + 2);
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
