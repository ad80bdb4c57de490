// ggml's IQ2_XS, for 256 weights:
//   float16    the scale
//   64 bytes   for each 8 weights, an index of 9 bits and 7 signs
//   8 bytes    for each 16, a nibble for an odd multiple of an eighth of the scale
#include "kernels/blocks/codebooks.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct IQ2_XS {
  static constexpr std::size_t weights = 256, bytes = 74;
  static constexpr std::size_t codebook_bytes = 512 * 8;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    const float unit = read_half(block) / 8;
    for (std::size_t j = 0; j < 16; ++j) {
      const auto word = load<std::uint32_t>(block + 2 + 4 * j);
      to.set_scale<16>(16 * j, odd_multiple(unit, block[66 + j / 2] >> j % 2 * 4 & 15));
      store(to.codes + 16 * j,
            with_signs(look_up_entries(to.codebook, word & 511, word >> 16 & 511),
                       completed_signs(word >> 9, word >> 25)));
    }
  }
};

}  // namespace

extern constexpr BlockLayout iq2_xs_layout = interleaved<IQ2_XS>("iq2_xs");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
