// ggml's IQ2_XXS, for 256 weights: a float16 scale, and 8 bytes for each 32. Those hold four
// indices of a byte, then 7 signs for each entry, and 4 bits for an odd multiple of an eighth of
// the scale.
#include "kernels/blocks/codebooks.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct IQ2_XXS {
  static constexpr std::size_t weights = 256, bytes = 66;
  static constexpr std::size_t codebook_bytes = 256 * 8;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    const float unit = read_half(block) / 8;
    for (std::size_t j = 0; j < 16; ++j) {
      const std::uint8_t* const indices = block + 2 + j / 2 * 8 + j % 2 * 2;
      const auto word = load<std::uint32_t>(block + 6 + j / 2 * 8), signs = word >> j % 2 * 14;
      to.set_scale<16>(16 * j, odd_multiple(unit, word >> 28));
      store(to.codes + 16 * j, with_signs(look_up_entries(to.codebook, indices[0], indices[1]),
                                          completed_signs(signs, signs >> 7)));
    }
  }
};

}  // namespace

extern constexpr BlockLayout iq2_xxs_layout = interleaved<IQ2_XXS>("iq2_xxs");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
