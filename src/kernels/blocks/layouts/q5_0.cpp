// ggml's Q5_0: a float16 scale, the top bits of 32 codes, and their low 4 bits in the order of
// Q4_0. The codes stand for -16 to 15.
#include "kernels/blocks/interleaved.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct Q5_0 {
  static constexpr std::size_t weights = 32, bytes = 22;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    to.set_scale<32>(0, read_half(block));
    to.set_nibbles(0, block + 6, [&](Group low, int half) NARROWFLOAT_BODY {
      return low | (~spread_bits(load<std::uint16_t>(block + 2 + 2 * half)) & 0xf0);
    });
  }

  static constexpr Choices choices{.group = 32, .least_code = -16, .most_code = 15};
  static void pack_codes(const Chosen& chosen, std::uint8_t* block) {
    store(block + 2, packed_in_order<32, 1, 4>(chosen.codes));
    pack_runs<16, 4>(chosen.codes, block + 6);
  }
};

}  // namespace

extern constexpr BlockLayout q5_0_layout = interleaved<Q5_0>("q5_0");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
