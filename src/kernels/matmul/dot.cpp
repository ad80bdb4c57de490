// The dot product of two contiguous vectors of one format.
#include "kernels/matmul/sources.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// Runs of this length are summed in float32, and their sums in float64, to keep the error small.
constexpr std::size_t run_length = 1024;
constexpr std::ptrdiff_t prefetch_bytes = 2048;

// `length` is a whole number of chunks.
template <class Source>
NARROWFLOAT_INLINE float dot_of_run(const Source& source, Row a, Row b, std::size_t length) {
  // Chunks take turns between two sets of sums, so that no addition waits for the one before.
  F32 even[Source::vectors] = {}, odd[Source::vectors] = {};
  const auto add_chunk = [&](std::size_t i, F32* sums) NARROWFLOAT_BODY {
    prefetch_weights<Source>(a, i, prefetch_bytes);
    prefetch_weights<Source>(b, i, prefetch_bytes);
    const auto x = source.load(a, i), y = source.load(b, i);
    NARROWFLOAT_UNROLL
    for (std::size_t v = 0; v < x.size(); ++v) sums[v] = multiply_add(x[v], y[v], sums[v]);
  };
  std::size_t i = 0;
  for (; i + 2 * chunk<Source> <= length; i += 2 * chunk<Source>) {
    add_chunk(i, even);
    add_chunk(i + chunk<Source>, odd);
  }
  if (i < length) add_chunk(i, even);

  F32 all{};
  for (std::size_t v = 0; v < Source::vectors; ++v) all += even[v] + odd[v];
  return fold_lanes(all, [](auto p, auto q) { return p + q; });
}

}  // namespace

double dot(const Codec& codec, const void* a, const void* b, std::size_t n) {
  const Factor x{static_cast<const char*>(a), 0, codec.bytes, codec};
  const Factor y{static_cast<const char*>(b), 0, codec.bytes, codec};
  double total = 0;
  std::size_t done = 0;

  // Whole chunks are read where they lie, if the format has a source.
  with_source(x, [&]<class Source>(const Source& source) {
    const std::size_t whole = n / chunk<Source> * chunk<Source>;
    while (done < whole) {
      const std::size_t length = std::min(run_length, whole - done);
      total += dot_of_run(source, {address_of(x, 0, done)}, {address_of(y, 0, done)}, length);
      done += length;
    }
  });

  // The rest is decoded into buffers, and padded with zeros.
  for (; done < n; done += run_length) {
    alignas(64) float first[run_length], second[run_length];
    const std::size_t length = std::min(run_length, n - done), padded = round_up(length, step);
    read_run(x, 0, done, true, length, Element::float32, first, padded);
    read_run(y, 0, done, true, length, Element::float32, second, padded);
    total += dot_of_run(Float32Source{}, {reinterpret_cast<char*>(first)},
                        {reinterpret_cast<char*>(second)}, padded);
  }
  return total;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
