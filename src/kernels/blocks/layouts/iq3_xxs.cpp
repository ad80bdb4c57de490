// ggml's IQ3_XXS, for 256 weights:
//   float16    the scale
//   64 bytes   an index for each 4 weights
//   32 bytes   for each 32, four times 7 signs, and 4 bits for an odd multiple of a quarter of the
//   scale
#include "kernels/blocks/codebooks.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct IQ3_XXS {
  static constexpr std::size_t weights = 256, bytes = 98;
  static constexpr std::size_t codebook_bytes = 256 * 4;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    const float unit = read_half(block) / 4;
    for (std::size_t j = 0; j < 16; ++j) {
      const std::uint8_t* const at = block + 2 + 4 * j;
      const auto word = load<std::uint32_t>(block + 66 + j / 2 * 4), signs = word >> j % 2 * 14;
      to.set_scale<16>(16 * j, odd_multiple(unit, word >> 28));
      store(to.codes + 16 * j, with_signs(look_up_entries(to.codebook, at[0], at[1], at[2], at[3]),
                                          completed_signs(signs, signs >> 7)));
    }
  }
};

}  // namespace

extern constexpr BlockLayout iq3_xxs_layout = interleaved<IQ3_XXS>("iq3_xxs");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
