// A loop for data in which unusual values may be rare, or may be everywhere, as in a mask.
#pragma once

#include "kernels/codec/fast_codec.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// Runs `fast` as `stream` does. Where that needs the fallback, `careful(count, out, in...)` takes a
// stretch of elements. Stretches grow while `fast` keeps failing, so little work is done twice.
template <std::size_t steps_together = 1, class Fast, class Careful, class... Inputs>
NARROWFLOAT_INLINE void stream_at_two_speeds(std::size_t n, const Fast& fast,
                                             const Careful& careful, std::uint16_t* out,
                                             Inputs... in) {
  // The first stretch of a long array brings the stores into line with the cache.
  const std::size_t to_boundary = -reinterpret_cast<std::uintptr_t>(out) % vector_bytes;
  std::size_t done = n >= 64 * step ? to_boundary / sizeof *out : 0, stretch = step;
  if (done != 0) careful(done, out, in...);
  while (done < n) {
    const std::size_t run = run_until_fallback<step, steps_together, Fast>(
        &fast, done, n - done, out + done, (in + done)...);
    done += run;
    stretch = run < 2 * step ? lane_min(16 * stretch, 256 * step) : step;
    const std::size_t count = lane_min(stretch, n - done);
    if (count != 0) careful(count, out + done, (in + done)...);
    done += count;
  }
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
