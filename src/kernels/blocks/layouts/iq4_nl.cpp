// ggml's IQ4_NL: laid out as Q4_0, but its codes stand for `iq4_values`.
#include "kernels/blocks/interleaved.hpp"
#include "kernels/blocks/nibble_values.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct IQ4_NL {
  static constexpr std::size_t weights = 32, bytes = 18;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    to.set_scale<32>(0, read_half(block));
    to.set_nibbles(0, block + 2,
                   [](Group codes, int) { return shuffle_group(load<Group>(iq4_values), codes); });
  }

  static constexpr Choices choices{
      .group = 32, .least_code = -127, .most_code = 113, .values = iq4_values};
  static void pack_codes(const Chosen& chosen, std::uint8_t* block) {
    pack_runs<16, 4>(chosen.codes, block + 2);
  }
};

}  // namespace

extern constexpr BlockLayout iq4_nl_layout = interleaved<IQ4_NL>("iq4_nl");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
