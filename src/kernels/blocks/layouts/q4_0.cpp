// ggml's Q4_0: a float16 scale, and 32 codes of 4 bits that stand for -8 to 7. Byte j of the codes
// holds weight j in its low half, and weight j + 16 in its high half.
#include "kernels/blocks/interleaved.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct Q4_0 {
  static constexpr std::size_t weights = 32, bytes = 18;

  static void decode(const std::uint8_t* __restrict block, float* __restrict values) {
    const float scale = read_half(block);
    for (int j = 0; j < 16; ++j) {
      values[j] = static_cast<float>((block[2 + j] & 15) - 8) * scale;
      values[j + 16] = static_cast<float>((block[2 + j] >> 4) - 8) * scale;
    }
  }

  // The value of the largest magnitude becomes -8, so the scale may be negative.
  static Flags encode(const float* values, std::uint8_t* block) {
    float extreme = 0;
    for (std::size_t j = 0; j < weights && extreme == extreme; ++j) {
      if (!(std::abs(values[j]) <= std::abs(extreme))) extreme = values[j];
    }
    const float scale = extreme / -8, factor = std::abs(scale) >= 0x1p-126f ? 1 / scale : 0;
    const auto code = [&](float value) {
      const float shifted = value * factor + 8.5f;
      return shifted == shifted ? std::min(static_cast<int>(shifted), 15) : 8;
    };
    for (int j = 0; j < 16; ++j)
      block[2 + j] = static_cast<std::uint8_t>(code(values[j]) | code(values[j + 16]) << 4);
    return write_half(scale, block) | (std::isinf(scale) ? flag::invalid : 0);
  }
};

}  // namespace

extern constexpr BlockLayout q4_0_layout = interleaved<Q4_0>("q4_0");

}  // namespace narrowfloat::NARROWFLOAT_TARGET
