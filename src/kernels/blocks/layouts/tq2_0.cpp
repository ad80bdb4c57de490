// ggml's TQ2_0: 256 codes of 2 bits for -1 to 2, laid out as in Q2_K; and a float16 scale.
#include "kernels/blocks/interleaved.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct TQ2_0 {
  static constexpr std::size_t weights = 256, bytes = 66;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    to.set_scale<256>(0, read_half(block + 64));
    NARROWFLOAT_UNROLL
    for (std::size_t j = 0; j < 8; ++j) {
      to.set_codes<32>(
          32 * j, [j](auto bytes) { return field(bytes, j % 4 * 2, 3) - 1; }, block + j / 4 * 32);
    }
  }
};

}  // namespace

extern constexpr BlockLayout tq2_0_layout = interleaved<TQ2_0>("tq2_0");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
