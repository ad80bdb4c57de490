// ggml's Q4_K, for 256 weights: 16 bytes of scales (six_bit_scales.hpp), and codes of 4 bits. Each
// 32 bytes hold a run of 32 codes in their low nibbles, and the next run in their high ones.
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
};

}  // namespace

extern constexpr BlockLayout q4_k_layout = interleaved<Q4_K>("q4_k");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
