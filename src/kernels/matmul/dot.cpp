// Dot products of contiguous vectors of one format.
#include "kernels/matmul/dot.hpp"

#include "kernels/matmul/sources.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// Runs of this length are summed in float32, and their sums in float64, to keep the error small.
constexpr std::size_t run_length = 1024;
constexpr std::ptrdiff_t prefetch_bytes = 2048;

static_assert(DotKernels::shortest_floats >= chunk<Float32Source>);

// Multiplies vectors of `n` elements, which must be a chunk or more.
template <class Source>
class Dot {
 public:
  Dot(const Source& source, std::size_t n) : source_(source), n_(n) {
    // The source has its own order of lanes, so it is given codes that mark the last elements.
    constexpr std::size_t size = Source::bits / 8;
    char plain[chunk<Source> * size] = {}, marked[chunk<Source> * size] = {};
    if (n % chunk<Source> == 0) return;
    const std::size_t rest = n % chunk<Source> * size;
    std::memset(marked + sizeof marked - rest, 1, rest);
    const auto x = source.load({plain}, 0), y = source.load({marked}, 0);
    for (std::size_t v = 0; v < Source::vectors; ++v) is_rest_[v] = as<U32>(x[v]) != as<U32>(y[v]);
  }

  NARROWFLOAT_INLINE double operator()(Row a, Row b) const {
    double total = 0;
    for (std::size_t i = 0; i < n_; i += run_length)
      total += dot_of_run(a, b, i, std::min(n_, i + run_length));
    return total;
  }

 private:
  NARROWFLOAT_INLINE float dot_of_run(Row a, Row b, std::size_t i, std::size_t end) const {
    // Chunks take turns between two sets of sums, so that no addition waits for the one before.
    F32 even[Source::vectors] = {}, odd[Source::vectors] = {};
    const auto add_chunk = [&](F32* sums) NARROWFLOAT_BODY {
      prefetch_weights<Source>(a, i, prefetch_bytes);
      prefetch_weights<Source>(b, i, prefetch_bytes);
      const auto x = source_.load(a, i), y = source_.load(b, i);
      NARROWFLOAT_UNROLL
      for (std::size_t v = 0; v < x.size(); ++v) sums[v] = multiply_add(x[v], y[v], sums[v]);
      i += chunk<Source>;
    };
    while (i + 2 * chunk<Source> <= end) add_chunk(even), add_chunk(odd);
    if (i + chunk<Source> <= end) add_chunk(even);
    if (i < end) {  // the last chunk overlaps the one before
      const auto x = source_.load(a, end - chunk<Source>), y = source_.load(b, end - chunk<Source>);
      NARROWFLOAT_UNROLL
      for (std::size_t v = 0; v < x.size(); ++v)
        odd[v] = is_rest_[v] ? multiply_add(x[v], y[v], odd[v]) : odd[v];
    }

    F32 all = even[0] + odd[0];
    NARROWFLOAT_UNROLL
    for (std::size_t v = 1; v < Source::vectors; ++v) all += even[v] + odd[v];
    return fold_lanes(all, [](auto p, auto q) { return p + q; });
  }

  const Source& source_;
  const std::size_t n_;
  I32 is_rest_[Source::vectors] = {};  // the lanes of the last chunk that no whole chunk covers
};

// Calls `visit` with a Dot, and says whether there is one for such vectors.
template <class Visit>
bool with_dot(const Factor& factor, std::size_t n, Visit visit) {
  bool is_done = false;
  with_source(factor, [&]<class Source>(const Source& source) {
    is_done = n >= chunk<Source>;
    if (is_done) visit(Dot(source, n));
  });
  return is_done;
}

bool dot_lines(const Factor& a, const Factor& b, std::size_t first, std::size_t count,
               std::size_t depth, float* sums) {
  const auto size = static_cast<std::ptrdiff_t>(a.element.size());
  return same_codes(a.element, b.element) && a.depth_stride == size && b.depth_stride == size &&
         with_dot(a, depth, [&](const auto& dot) {
           for (std::size_t j = 0; j < count; ++j) {
             sums[j] = static_cast<float>(
                 dot({address_of(a, first + j, 0)}, {address_of(b, first + j, 0)}));
           }
         });
}

constexpr DotKernels dot_kernels{dot_lines};

}  // namespace

double dot(const Codec& codec, const void* a, const void* b, std::size_t n) {
  const Factor x{static_cast<const char*>(a), 0, codec.bytes, codec};
  const Factor y{static_cast<const char*>(b), 0, codec.bytes, codec};
  double total = 0;
  if (with_dot(x, n, [&](const auto& dot) { total = dot({x.data}, {y.data}); })) return total;

  // Other vectors are decoded into buffers, and padded with zeros.
  for (std::size_t done = 0; done < n; done += run_length) {
    alignas(64) float first[run_length], second[run_length];
    const std::size_t length = std::min(run_length, n - done), padded = round_up(length, step);
    read_run(x, 0, done, true, length, Element::float32, first, padded);
    read_run(y, 0, done, true, length, Element::float32, second, padded);
    total += Dot(Float32Source{}, padded)({reinterpret_cast<char*>(first)},
                                          {reinterpret_cast<char*>(second)});
  }
  return total;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(DotKernels, NARROWFLOAT_TARGET::dot_kernels);
}
