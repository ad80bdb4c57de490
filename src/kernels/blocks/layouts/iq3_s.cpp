// ggml's IQ3_S, for 256 weights:
//   float16    the scale
//   64 bytes   for each 4 weights, the low 8 bits of an index
//   8 bytes    the indices' top bits
//   32 bytes   the signs
//   4 bytes    for each 32, a nibble for an odd multiple of the scale
#include "kernels/blocks/codebooks.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct IQ3_S {
  static constexpr std::size_t weights = 256, bytes = 110;
  static constexpr std::size_t codebook_bytes = 512 * 4;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    const float unit = read_half(block);
    for (std::size_t j = 0; j < 16; ++j) {
      const int tops = block[66 + j / 2] >> j % 2 * 4;
      const auto index = [&](std::size_t k) { return block[2 + 4 * j + k] | (tops >> k & 1) << 8; };
      to.set_scale<16>(16 * j, odd_multiple(unit, block[106 + j / 4] >> j / 2 % 2 * 4 & 15));
      store(to.codes + 16 * j,
            with_signs(look_up_entries(to.codebook, index(0), index(1), index(2), index(3)),
                       load<std::uint16_t>(block + 74 + 2 * j)));
    }
  }
};

}  // namespace

extern constexpr BlockLayout iq3_s_layout = interleaved<IQ3_S>("iq3_s");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
