// ggml's Q3_K, for 256 weights whose codes stand for -4 to 3:
//   32 bytes   the codes' top bits: eight runs of 32, from the low bit up
//   64 bytes   their low 2 bits, as in Q2_K
//   12 bytes   for each 16 weights, a multiple of the scale from -32 to 31: the low 4 bits of the
//   first
//              eight and of the last eight share 8 bytes, and the top 2 bits of each four share 4
//   float16    the scale
#include "kernels/blocks/interleaved.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct Q3_K {
  static constexpr std::size_t weights = 256, bytes = 110;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    const auto low = load<std::uint64_t>(block + 96);
    const auto top = load<std::uint32_t>(block + 104);
    const Group multiples =
        (group_of(low, low >> 4) & 15) | raised(group_of(top, top >> 2, top >> 4, top >> 6) & 3, 4);
    set_multiples(to.scales, read_half(block + 108), multiples - 32);
    NARROWFLOAT_UNROLL
    for (std::size_t j = 0; j < 8; ++j) {
      const auto join = [j](auto lows, auto tops) {
        return (field(lows, j % 4 * 2, 3) | raised(field(tops, j, 1), 2)) - 4;
      };
      to.set_codes<32>(32 * j, join, block + 32 + j / 4 * 32, block);
    }
  }

  static constexpr Choices choices{.group = 16,
                                   .least_code = -4,
                                   .most_code = 3,
                                   .least_multiple = -32,
                                   .most_multiple = 31,
                                   .scale_at = 108};
  static void pack_multiples(const Chosen& chosen, std::uint8_t* block) {
    pack_runs<8, 4>(chosen.multiples, block + 96);
    pack_runs<4, 2, 4>(chosen.multiples, block + 104);
  }
  static void pack_codes(const Chosen& chosen, std::uint8_t* block) {
    pack_runs<32, 1, 2>(chosen.codes, block);
    for (std::size_t j = 0; j < 2; ++j)
      pack_runs<32, 2>(chosen.codes + 128 * j, block + 32 + 32 * j);
  }
};

}  // namespace

extern constexpr BlockLayout q3_k_layout = interleaved<Q3_K>("q3_k");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
