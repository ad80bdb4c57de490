// ggml's TQ1_0: 256 weights of -1, 0 or 1, and a float16 scale. A byte is a fraction of 256 whose
// digits in base 3 are codes. 32 bytes hold five runs of 32, 16 hold five of 16, and 4 hold four
// of 4.
#include "kernels/blocks/interleaved.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct TQ1_0 {
  static constexpr std::size_t weights = 256, bytes = 54;

  NARROWFLOAT_INLINE static Group first_digit(Group fractions) {
    return as<Group>((fractions < 86) - (fractions > 170));
  }

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    to.set_scale<256>(0, read_half(block + 52));
    for (std::size_t part = 0; part < 3; ++part) {
      Group fractions = load<Group>(block + 16 * part);
      for (std::size_t j = 0; j < 5; ++j, fractions += fractions + fractions)
        store(to.codes + (part < 2 ? 32 * j + 16 * part : 160 + 16 * j), first_digit(fractions));
    }
    const auto last = load<std::uint32_t>(block + 48);
    constexpr Group powers{1, 1, 1, 1, 3, 3, 3, 3, 9, 9, 9, 9, 27, 27, 27, 27};
    store(to.codes + 240, first_digit(group_of(last, last, last, last) * powers));
  }
};

}  // namespace

extern constexpr BlockLayout tq1_0_layout = interleaved<TQ1_0>("tq1_0");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
