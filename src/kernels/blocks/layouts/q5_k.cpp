// ggml's Q5_K: Q4_K, with 32 bytes of the codes' top bits after the scales, laid out as in Q3_K.
#include "kernels/blocks/six_bit_scales.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct Q5_K {
  static constexpr std::size_t weights = 256, bytes = 176;
  static constexpr bool has_offsets = true;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    unpack_six_bit_scales(block, to.scales, to.offsets);
    NARROWFLOAT_UNROLL
    for (std::size_t j = 0; j < 8; ++j) {
      const auto join = [j](auto lows, auto tops) {
        return field(lows, j % 2 * 4, 15) |
               (j < 4 ? raised(tops, 4 - j) & 16 : field(tops, j - 4, 16));
      };
      to.set_codes<32>(32 * j, join, block + 48 + j / 2 * 32, block + 16);
    }
  }

  static constexpr Choices choices{
      .group = 32, .least_code = 0, .most_code = 31, .least_multiple = 0, .most_multiple = 63};
  static constexpr auto pack_multiples = pack_six_bit_scales;
  static void pack_codes(const Chosen& chosen, std::uint8_t* block) {
    pack_runs<32, 1, 4>(chosen.codes, block + 16);
    for (std::size_t j = 0; j < 4; ++j)
      pack_runs<32, 4>(chosen.codes + 64 * j, block + 48 + 32 * j);
  }
};

}  // namespace

extern constexpr BlockLayout q5_k_layout = interleaved<Q5_K>("q5_k");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
