// ggml's Q8_0: a float16 scale, and 32 signed bytes.
#include "kernels/blocks/interleaved_runs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

struct Q8_0 {
  static constexpr std::size_t weights = 32, bytes = 34;

  NARROWFLOAT_INLINE static void unpack(const std::uint8_t* block, UnpackedBlock to) {
    to.set_scale<32>(0, read_half(block));
    to.set_codes<32>(0, [](auto codes) { return codes; }, block + 2);
  }

  static constexpr Choices choices{.group = 32, .least_code = -127, .most_code = 127};
  static void pack_codes(const Chosen& chosen, std::uint8_t* block) {
    for (std::size_t i = 0; i < 32; i += 16)
      store(block + 2 + i, load<Group>(chosen.codes + i) - 127);
  }
};

struct Q8_0Source : HalfScaledRuns<Q8_0::bytes> {
  static constexpr int vectors = 32 / width;
  static constexpr auto order = StoredBytes::order;
  static constexpr float gain = StoredBytes::gain;

  NARROWFLOAT_INLINE StoredBytes load(Row row, std::size_t i, Stage) const {
    return {codes_of(row, i), splat<F32>(scale_of(row, i))};
  }
};

}  // namespace

extern constexpr BlockLayout q8_0_layout = interleaved<Q8_0>("q8_0", dot_directly<Q8_0Source>);

}  // namespace narrowfloat::NARROWFLOAT_TARGET
