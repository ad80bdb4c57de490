// ggml's IQ4_XS, for 256 weights. Each 32 have a multiple of the scale, from -32 to 31.
//   float16    the scale
//   2 bytes    the top 2 bits of each multiple
//   4 bytes    their low 4 bits
//   128 bytes  eight runs of codes, as in IQ4_NL
#include "kernels/blocks/interleaved.hpp"
#include "kernels/blocks/nibble_values.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct IQ4_XS {
  static constexpr std::size_t weights = 256, bytes = 136;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    const float scale = read_half(block);
    const std::uint32_t tops = load<std::uint16_t>(block + 2),
                        lows = load<std::uint32_t>(block + 4);
    for (std::size_t j = 0; j < 8; ++j) {
      const auto multiple = static_cast<int>((lows >> 4 * j & 15) | (tops >> 2 * j & 3) << 4);
      to.set_scale<32>(32 * j, scale * static_cast<float>(multiple - 32));
      to.set_nibbles(32 * j, block + 8 + 16 * j, [](Group codes, int) {
        return shuffle_group(load<Group>(iq4_values), codes);
      });
    }
  }

  static constexpr Choices choices{.group = 32,
                                   .least_code = -127,
                                   .most_code = 113,
                                   .least_multiple = -32,
                                   .most_multiple = 31,
                                   .values = iq4_values};
  static void pack_multiples(const Chosen& chosen, std::uint8_t* block) {
    store(block + 2, static_cast<std::uint16_t>(packed_in_order<8, 2, 4>(chosen.multiples)));
    store(block + 4, packed_in_order<8, 4>(chosen.multiples));
  }
  static void pack_codes(const Chosen& chosen, std::uint8_t* block) {
    for (std::size_t j = 0; j < 8; ++j) pack_runs<16, 4>(chosen.codes + 32 * j, block + 8 + 16 * j);
  }
};

}  // namespace

extern constexpr BlockLayout iq4_xs_layout = interleaved<IQ4_XS>("iq4_xs");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
