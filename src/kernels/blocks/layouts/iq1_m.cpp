// ggml's IQ1_M, for 256 weights:
//   32 bytes   for each 8 weights, the low 8 bits of an index
//   16 bytes   a nibble for each index: its top 3 bits, and whether the entry is shifted down
//   8 bytes    four words, each with 3 bits for the odd multiples of four runs of 16, and above
//   them
//              a nibble of the float16 scale
#include "kernels/blocks/codebooks.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct IQ1_M {
  static constexpr std::size_t weights = 256, bytes = 56;
  static constexpr std::size_t codebook_bytes = 2048 * 8;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    const auto words = load<std::uint64_t>(block + 48);
    std::uint8_t scale[2];
    for (int k = 0; k < 2; ++k)
      scale[k] = static_cast<std::uint8_t>((words >> (32 * k + 12) & 15) |
                                           (words >> (32 * k + 24) & 0xf0));
    const float unit = read_half(scale) / 8;
    for (std::size_t j = 0; j < 16; ++j) {
      const int tops = block[32 + j];
      const auto index = [&](std::size_t k) { return block[2 * j + k] | (tops >> 4 * k & 7) << 8; };
      to.set_scale<16>(16 * j, odd_multiple(unit, words >> (j / 4 * 16 + j % 4 * 3) & 7));
      store(to.codes + 16 * j,
            shifted_by_an_eighth(look_up_entries(to.codebook, index(0), index(1)), tops & 8,
                                 tops & 128));
    }
  }
};

}  // namespace

extern constexpr BlockLayout iq1_m_layout = interleaved<IQ1_M>("iq1_m");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
