// ggml's Q4_K, for 256 weights: 16 bytes of scales (six_bit_scales.hpp), and codes of 4 bits. Each
// 32 bytes hold a run of 32 codes in their low nibbles, and the next run in their high ones.
#include "kernels/blocks/interleaved_runs.hpp"
#include "kernels/blocks/six_bit_scales.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct Q4_K {
  static constexpr std::size_t weights = 256, bytes = 144;
  static constexpr bool has_offsets = true;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    unpack_six_bit_scales(block, to.scales, to.offsets);
    NARROWFLOAT_UNROLL
    for (std::size_t j = 0; j < 8; ++j) {
      to.set_codes<32>(
          32 * j, [j](auto bytes) { return field(bytes, j % 2 * 4, 15); }, block + 16 + j / 2 * 32);
    }
  }

  static constexpr Choices choices{
      .group = 32, .least_code = 0, .most_code = 15, .least_multiple = 0, .most_multiple = 63};
  static constexpr auto pack_multiples = pack_six_bit_scales;
  static void pack_codes(const Chosen& chosen, std::uint8_t* block) {
    for (std::size_t j = 0; j < 4; ++j)
      pack_runs<32, 4>(chosen.codes + 64 * j, block + 16 + 32 * j);
  }
};

#if NARROWFLOAT_VECTOR_BYTES <= 32
// Stages only the scales. With wider vectors, staging the codes too is as quick.
struct Q4_KSource : InterleavedRuns {
  struct alignas(64) Stage {
    float scales[16], offsets[16];
  };

  NARROWFLOAT_INLINE static void prepare(Row row, std::size_t first, std::size_t, Stage& stage,
                                         std::ptrdiff_t ahead) {
    const auto* const block = blocks_at(row, first / span * Q4_K::bytes, Q4_K::bytes, ahead);
    unpack_six_bit_scales(block, stage.scales, stage.offsets);
  }

  // The first group of a vector takes the low nibbles, and the second the high ones.
  static constexpr int vectors = 8;
  static constexpr auto order = order_of<8 * width>([](std::size_t place) {
    const std::size_t v = place / width, lane = place % width;
    return lane / 4 * 32 + v / 4 * 16 + lane % 4 * 4 + v % 4;
  });
  static constexpr float gain = 0x1p24f;
  static constexpr bool has_offsets = true;

  NARROWFLOAT_INLINE static MaskedBytes<2, 15> load(Row row, std::size_t i, const Stage& stage) {
    const U32 shifts = byte_groups == 2 ? lane_indices<U32>() & 4 : splat<U32>(i / 8 & 4);
    const char* const at = row.codes + (i / span * Q4_K::bytes + 16 + i % span / 64 * 32);
    return {{as<U32>(load_groups(at, 0)) >> shifts, as<U32>(load_groups(at + 16, 0)) >> shifts},
            spread<byte_groups>([&](std::size_t k) NARROWFLOAT_BODY {
              return stage.scales[i % span / 16 + 2 * k];
            })};
  }
};

constexpr auto q4_k_dot_rows = dot_directly<Q4_KSource>;
#else
constexpr auto q4_k_dot_rows = dot_unpacked;
#endif

}  // namespace

extern constexpr BlockLayout q4_k_layout = interleaved<Q4_K>("q4_k", q4_k_dot_rows);

}  // namespace narrowfloat::NARROWFLOAT_TARGET
