#include "kernels/matmul/lanewise.hpp"

#include "kernels/matmul/in_order.hpp"
#include "kernels/matmul/io.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

void add_weighted(const float* values, std::size_t pitch, const float* weights, std::size_t terms,
                  float* sums, std::size_t n) {
  // Enough sums that no addition waits for the one before.
  constexpr std::size_t vectors = 8, width = lanes<float>;
  static_assert(LanewiseKernels::grain % (vectors * width) == 0);
  for (std::size_t j = 0; j < n; j += vectors * width) {
    F32 held[vectors];
    NARROWFLOAT_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) held[v] = load<F32>(sums + j + v * width);
    for (std::size_t p = 0; p < terms; ++p) {
      const F32 weight = weights[p] - F32{};
      NARROWFLOAT_UNROLL
      for (std::size_t v = 0; v < vectors; ++v)
        held[v] = multiply_add(load<F32>(values + p * pitch + j + v * width), weight, held[v]);
    }
    NARROWFLOAT_UNROLL
    for (std::size_t v = 0; v < vectors; ++v) store(sums + j + v * width, held[v]);
  }
}

void add_products(const float* a, const float* b, float* __restrict sums, std::size_t n) {
  for (std::size_t j = 0; j < n; ++j) sums[j] += a[j] * b[j];
}

bool add_line_products(const Factor& a, const Factor& b, std::size_t n, std::size_t depth,
                       float* sums) {
  if (n < step || a.line_stride != 2 || b.line_stride != 2 || !same_codes(a.element, b.element))
    return false;
  return with_decoder(a.element, [=](auto decode) {
    constexpr std::size_t band =
        4;  // each step of depth is two streams for the processor to follow
    for (std::size_t top = 0; top < depth; top += band) {
      const auto added = [&](std::size_t j) NARROWFLOAT_BODY {
        const auto read = [&](const Factor& factor, std::size_t p) NARROWFLOAT_BODY {
          const char* const at = address_of(factor, 0, p) + 2 * j;
          prefetch(at, std::ptrdiff_t{band} * factor.depth_stride);
          return decode(reinterpret_cast<const std::uint16_t*>(at));
        };
        Floats held = load_pair<F32>(sums + j);
        NARROWFLOAT_UNROLL
        for (std::size_t p = 0; p < band; ++p) {
          if (top + p == depth) break;
          const Floats x = read(a, top + p), y = read(b, top + p);
          held = {multiply_add(x.low, y.low, held.low), multiply_add(x.high, y.high, held.high)};
        }
        return held;
      };
      // The last vector overlaps the one before it, so it reads its sums before they change.
      const Floats last = added(n - step);
      for (std::size_t j = 0; j + step < n; j += step) store(sums + j, added(j));
      store(sums + n - step, last);
    }
  });
}

bool are_finite(const float* sums, std::size_t n) {
  std::uint32_t largest = 0;
  for (std::size_t j = 0; j < n; ++j)
    largest = lane_max(largest, std::bit_cast<std::uint32_t>(sums[j]) << 1);
  return largest < 0xff000000;
}

constexpr LanewiseKernels lanewise_kernels{add_weighted, add_products, add_line_products,
                                           are_finite};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(LanewiseKernels, NARROWFLOAT_TARGET::lanewise_kernels);
}
