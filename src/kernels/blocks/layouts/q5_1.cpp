// ggml's Q5_1: a float16 scale, a float16 offset, and 32 codes of 5 bits laid out as in Q5_0.
#include "kernels/blocks/interleaved.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct Q5_1 {
  static constexpr std::size_t weights = 32, bytes = 24;
  static constexpr bool has_offsets = true;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    to.set_scale<32>(0, read_half(block));
    to.set_offset<32>(0, read_half(block + 2));
    to.set_nibbles(0, block + 8, [&](Group low, int half) NARROWFLOAT_BODY {
      return low | (spread_bits(load<std::uint16_t>(block + 4 + 2 * half)) & 16);
    });
  }

  static constexpr Choices choices{.group = 32, .least_code = 0, .most_code = 31};
  static void pack_codes(const Chosen& chosen, std::uint8_t* block) {
    store(block + 4, packed_in_order<32, 1, 4>(chosen.codes));
    pack_runs<16, 4>(chosen.codes, block + 8);
  }
};

}  // namespace

extern constexpr BlockLayout q5_1_layout = interleaved<Q5_1>("q5_1");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
