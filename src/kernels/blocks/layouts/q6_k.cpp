// ggml's Q6_K, for 256 weights whose codes stand for -32 to 31:
//   128 bytes  the codes' low 4 bits: each 64 bytes hold two runs of 64
//   64 bytes   their top 2 bits, laid out as Q2_K's codes
//   16 bytes   for each 16 weights, a signed multiple of the scale
//   float16    the scale
#include "kernels/blocks/interleaved.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct Q6_K {
  static constexpr std::size_t weights = 256, bytes = 210;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    set_multiples(to.scales, read_half(block + 208), load<Group>(block + 192));
    NARROWFLOAT_UNROLL
    for (std::size_t j = 0; j < 8; ++j) {
      const auto join = [k = j % 4](auto lows, auto tops) {
        const auto top = k < 2 ? raised(tops, 4 - 2 * k) & 48 : field(tops, 2 * k - 4, 48);
        return (field(lows, k / 2 * 4, 15) | top) - 32;
      };
      to.set_codes<32>(32 * j, join, block + j / 4 * 64 + j % 2 * 32, block + 128 + j / 4 * 32);
    }
  }

  static constexpr Choices choices{.group = 16,
                                   .least_code = -32,
                                   .most_code = 31,
                                   .least_multiple = -128,
                                   .most_multiple = 127,
                                   .scale_at = 208};
  static void pack_multiples(const Chosen& chosen, std::uint8_t* block) {
    store(block + 192, load<Group>(chosen.multiples) ^ 128);
  }
  static void pack_codes(const Chosen& chosen, std::uint8_t* block) {
    for (std::size_t j = 0; j < 2; ++j) {
      pack_runs<64, 4>(chosen.codes + 128 * j, block + 64 * j);
      pack_runs<32, 2, 4>(chosen.codes + 128 * j, block + 128 + 32 * j);
    }
  }
};

}  // namespace

extern constexpr BlockLayout q6_k_layout = interleaved<Q6_K>("q6_k");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
