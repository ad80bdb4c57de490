// MXFP4 as GGUF stores it: an e8m0 scale, and 32 e2m1 codes in the order of Q4_0. As in ggml, the
// scale's last code is 2^128 and not NaN.
#include "kernels/blocks/interleaved.hpp"
#include "kernels/blocks/nibble_values.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct GGUF_MXFP4 {
  static constexpr std::size_t weights = 32, bytes = 17;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    const std::uint32_t code = block[0];
    const std::uint32_t half_scale = code < 2 ? 0x200000u << code : (code - 1) << 23;
    to.set_scale<32>(0, std::bit_cast<float>(half_scale));
    to.set_nibbles(0, block + 1, [](Group codes, int) {
      return shuffle_group(load<Group>(doubled_e2m1), codes);
    });
  }
};

}  // namespace

extern constexpr BlockLayout gguf_mxfp4_layout = interleaved<GGUF_MXFP4>("gguf_mxfp4");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
