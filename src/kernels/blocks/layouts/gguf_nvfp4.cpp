// NVFP4 as GGUF stores it, for 64 weights: four e4m3 scales, and 8 bytes of e2m1 codes for each.
// The low nibbles hold the first 8 codes. As in ggml, a scale has no sign, and its code 127 is
// zero.
#include "kernels/blocks/interleaved.hpp"
#include "kernels/blocks/nibble_values.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct GGUF_NVFP4 {
  static constexpr std::size_t weights = 64, bytes = 36;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    for (std::size_t j = 0; j < 4; ++j) {
      const int exponent = block[j] >> 3 & 15, significand = (block[j] & 7) + 8 * (exponent != 0);
      const int units = block[j] == 127 ? 0 : significand << std::max(exponent, 1);
      to.set_scale<16>(16 * j, static_cast<float>(units) * 0x1p-11f);  // half of the scale
      const auto codes = load<std::uint64_t>(block + 4 + 8 * j);
      store(to.codes + 16 * j,
            shuffle_group(load<Group>(doubled_e2m1), group_of(codes, codes >> 4) & 15));
    }
  }
};

}  // namespace

extern constexpr BlockLayout gguf_nvfp4_layout = interleaved<GGUF_NVFP4>("gguf_nvfp4");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
