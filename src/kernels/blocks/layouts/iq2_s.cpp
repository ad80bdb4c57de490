// ggml's IQ2_S, for 256 weights:
//   float16    the scale
//   32 bytes   for each 8 weights, the low 8 bits of an index
//   32 bytes   the signs
//   8 bytes    the indices' top 2 bits
//   8 bytes    multiples of the scale, as in IQ2_XS
#include "kernels/blocks/codebooks.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct IQ2_S {
  static constexpr std::size_t weights = 256, bytes = 82;
  static constexpr std::size_t codebook_bytes = 1024 * 8;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    const float unit = read_half(block) / 8;
    for (std::size_t j = 0; j < 16; ++j) {
      const int tops = block[66 + j / 2] >> j % 2 * 4;
      const auto index = [&](std::size_t k) {
        return block[2 + 2 * j + k] | (tops >> 2 * k & 3) << 8;
      };
      to.set_scale<16>(16 * j, odd_multiple(unit, block[74 + j / 2] >> j % 2 * 4 & 15));
      store(to.codes + 16 * j, with_signs(look_up_entries(to.codebook, index(0), index(1)),
                                          load<std::uint16_t>(block + 34 + 2 * j)));
    }
  }
};

}  // namespace

extern constexpr BlockLayout iq2_s_layout = interleaved<IQ2_S>("iq2_s");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
