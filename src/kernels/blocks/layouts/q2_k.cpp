// ggml's Q2_K, for 256 weights:
//   16 bytes   for each 16 weights, the multiples of the scale (low nibble) and of the minimum
//   64 bytes   codes of 2 bits: each 32 bytes hold four runs of 32, from the low bits up
//   2 float16  the scale, and the minimum, which is subtracted
#include "kernels/blocks/interleaved.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct Q2_K {
  static constexpr std::size_t weights = 256, bytes = 84;
  static constexpr bool has_offsets = true;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    const Group multiples = load<Group>(block);
    set_multiples(to.scales, read_half(block + 80), multiples & 15);
    set_multiples(to.offsets, -read_half(block + 82), field(multiples, 4, 15));
    NARROWFLOAT_UNROLL
    for (std::size_t j = 0; j < 8; ++j) {
      to.set_codes<32>(
          32 * j, [j](auto bytes) { return field(bytes, j % 4 * 2, 3); }, block + 16 + j / 4 * 32);
    }
  }

  static constexpr Choices choices{.group = 16,
                                   .least_code = 0,
                                   .most_code = 3,
                                   .least_multiple = 0,
                                   .most_multiple = 15,
                                   .scale_at = 80};
  static void pack_multiples(const Chosen& chosen, std::uint8_t* block) {
    store(block, load<Group>(chosen.multiples) | raised(load<Group>(chosen.offset_multiples), 4));
  }
  static void pack_codes(const Chosen& chosen, std::uint8_t* block) {
    for (std::size_t j = 0; j < 2; ++j)
      pack_runs<32, 2>(chosen.codes + 128 * j, block + 16 + 32 * j);
  }
};

}  // namespace

extern constexpr BlockLayout q2_k_layout = interleaved<Q2_K>("q2_k");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
