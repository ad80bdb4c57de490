// ggml's Q4_1: a float16 scale, a float16 offset, and 32 codes of 4 bits in the order of Q4_0.
#include "kernels/blocks/interleaved.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct Q4_1 {
  static constexpr std::size_t weights = 32, bytes = 20;
  static constexpr bool has_offsets = true;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    to.set_scale<32>(0, read_half(block));
    to.set_offset<32>(0, read_half(block + 2));
    to.set_nibbles(0, block + 4, [](Group codes, int) { return codes; });
  }

  static constexpr Choices choices{.group = 32, .least_code = 0, .most_code = 15};
  static void pack_codes(const Chosen& chosen, std::uint8_t* block) {
    pack_runs<16, 4>(chosen.codes, block + 4);
  }
};

}  // namespace

extern constexpr BlockLayout q4_1_layout = interleaved<Q4_1>("q4_1");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
