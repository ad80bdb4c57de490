// Moving elements between strided and contiguous memory.
#include "kernels/cast/convert_and_copy.hpp"
#include "kernels/stream.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

template <class T>
void gather_as(const char* from, std::ptrdiff_t stride, char* to, std::ptrdiff_t n) {
  auto* __restrict out = reinterpret_cast<Unaligned<T>*>(to);
  const auto* __restrict in = reinterpret_cast<const Unaligned<T>*>(from);
  const auto every = [&](auto elements) {
    for (std::ptrdiff_t i = 0; i < n; ++i) out[i].value = in[i * elements].value;
  };
  constexpr auto size = static_cast<std::ptrdiff_t>(sizeof(T));
  // Compilers vectorise a loop whose stride they know, so the common ones get a copy each.
  switch (stride) {
    case 0: {
      const T value = in->value;
      for (std::ptrdiff_t i = 0; i < n; ++i) out[i].value = value;
      return;
    }
    case -size: return every(std::integral_constant<std::ptrdiff_t, -1>{});
    case 2 * size: return every(std::integral_constant<std::ptrdiff_t, 2>{});
    case 3 * size: return every(std::integral_constant<std::ptrdiff_t, 3>{});
    case 4 * size: return every(std::integral_constant<std::ptrdiff_t, 4>{});
    default:
#pragma GCC unroll 8
      for (std::ptrdiff_t i = 0; i < n; ++i) out[i].value = load<T>(from + i * stride);
  }
}

template <class T>
void scatter_as(const char* from, char* to, std::ptrdiff_t stride, std::ptrdiff_t n) {
  constexpr auto size = static_cast<std::ptrdiff_t>(sizeof(T));
  if (stride == -size) return gather_as<T>(from + (n - 1) * size, -size, to - (n - 1) * size, n);
#pragma GCC unroll 8
  for (std::ptrdiff_t i = 0; i < n; ++i) store(to + i * stride, load<T>(from + i * size));
}

template <class Visit>
NARROWFLOAT_INLINE void with_word(std::size_t size, Visit visit) {
  struct Sixteen {
    std::uint64_t words[2];
  };
  switch (size) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    case 8: return visit(std::uint64_t{});
    default: return visit(Sixteen{});
  }
}

}  // namespace

void gather(const char* from, std::ptrdiff_t stride, char* to, std::size_t n, std::size_t size) {
  with_word(size,
            [&]<class T>(T) { gather_as<T>(from, stride, to, static_cast<std::ptrdiff_t>(n)); });
}

void scatter(const char* from, char* to, std::ptrdiff_t stride, std::size_t n, std::size_t size) {
  with_word(size,
            [&]<class T>(T) { scatter_as<T>(from, to, stride, static_cast<std::ptrdiff_t>(n)); });
}

namespace {

void scatter_with_zeros(const char* from, char* to, std::ptrdiff_t stride, std::size_t n,
                        std::size_t size) {
  with_word(size, [&]<class T>(T) {
    const auto spaced = [&](auto distance) {
      for (std::size_t i = 0; i < n; ++i) {
        auto* __restrict pair =
            reinterpret_cast<Unaligned<T>*>(to + static_cast<std::ptrdiff_t>(i) * distance);
        pair[0].value = reinterpret_cast<const Unaligned<T>*>(from)[i].value, pair[1].value = T{};
      }
    };
    stride == 2 * sizeof(T) ? spaced(std::integral_constant<std::ptrdiff_t, 2 * sizeof(T)>{})
                            : spaced(stride);
  });
}

void copy_streaming(const char* from, char* to, std::size_t bytes) {
  std::size_t i = lane_min(bytes, -reinterpret_cast<std::uintptr_t>(to) % 64);
  if (i != 0) std::memcpy(to, from, i);
  for (; i + vector_bytes <= bytes; i += vector_bytes) store_streaming(to + i, load<U8>(from + i));
  if (i != bytes) std::memcpy(to + i, from + i, bytes - i);
}

void swap_bytes(const void* from, void* to, std::size_t n) {
  const auto body = [](NeedsFallback&, std::size_t, std::uint16_t* out, const std::uint16_t* in)
                        NARROWFLOAT_BODY {
                          const U16 words = load<U16>(in);
                          return storing(out, words << 8 | words >> 8);
                        };
  stream<lanes<std::uint16_t>>(n, body, never, static_cast<std::uint16_t*>(to),
                               static_cast<const std::uint16_t*>(from));
}

constexpr CopyKernels copy_kernels{
    gather, scatter, scatter_with_zeros, copy_streaming, [] { finish_streaming(); }, swap_bytes};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(CopyKernels, NARROWFLOAT_TARGET::copy_kernels);
}
