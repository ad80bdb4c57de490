// ggml's IQ1_S, for 256 weights:
//   float16    the scale
//   32 bytes   for each 8 weights, the low 8 bits of an index
//   16 bytes   for each 32: the top 3 bits of four indices, 3 bits for an odd multiple of the
//   scale,
//              and whether the entries are shifted down
#include "kernels/blocks/codebooks.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct IQ1_S {
  static constexpr std::size_t weights = 256, bytes = 50;
  static constexpr std::size_t codebook_bytes = 2048 * 8;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    const float unit = read_half(block) / 8;
    for (std::size_t j = 0; j < 16; ++j) {
      const std::uint32_t word = load<std::uint16_t>(block + 34 + j / 2 * 2);
      const auto index = [&](std::size_t k) {
        return block[2 + 2 * j + k] | (word >> (j % 2 * 6 + 3 * k) & 7) << 8;
      };
      to.set_scale<16>(16 * j, odd_multiple(unit, word >> 12 & 7));
      store(to.codes + 16 * j,
            shifted_by_an_eighth(look_up_entries(to.codebook, index(0), index(1)), word >> 15,
                                 word >> 15));
    }
  }
};

}  // namespace

extern constexpr BlockLayout iq1_s_layout = interleaved<IQ1_S>("iq1_s");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
