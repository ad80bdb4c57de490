// Products are summed in 16-bit lanes. Each code is read as its value's distance from the format's
// minimum, which needs no sign extension, and the minimum's share is added at the end.
#include "kernels/matmul/integer_tables.hpp"

#include <numeric>

#include "kernels/codec/fast_codec.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

static_assert(IntegerTableKernels::narrowest >= vector_bytes);

// No product exceeds 15 * 15, so a lane holds the sum of this many.
constexpr std::size_t most_terms = 128;

class Distances {
 public:
  explicit Distances(IntegerFormat format)
      : flip_(splat<U16>(-format.min() * 0x101)), mask_(splat<U16>(format.mask())) {}

  // Of the even bytes of a vector, and of the odd.
  NARROWFLOAT_INLINE Pair<I16> read(const char* codes) const {
    const U16 both = load<U16>(codes) ^ flip_;
    return {as<I16>(both & mask_), as<I16>(both >> 8 & mask_)};
  }

 private:
  U16 flip_, mask_;
};

std::uint32_t share_of_minimum(IntegerFormat format, const std::int8_t* weights, std::size_t n) {
  return static_cast<std::uint32_t>(format.min()) * std::accumulate(weights, weights + n, 0u);
}

const char* row_of(const IntegerTable& table, std::size_t index) {
  return table.codes + static_cast<std::ptrdiff_t>(index) * table.stride;
}

void add_along_rows(const IntegerTable& shared, const std::int8_t* weights, std::uint32_t* sums) {
  const IntegerTable table = shared;
  const Distances distances(table.format);
  // A row's last vector overlaps the one before it, and has weights of zero there.
  const std::size_t whole = (table.width - 1) / vector_bytes, last = table.width - vector_bytes;
  Pair<I16> arranged[IntegerTableKernels::widest / vector_bytes];
  const auto arrange = [](I8 bytes) {
    return Pair<I16>{as<I16>(as<U16>(bytes) << 8) >> 8, as<I16>(bytes) >> 8};
  };
  for (std::size_t v = 0; v < whole; ++v)
    arranged[v] = arrange(load<I8>(weights + v * vector_bytes));
  const auto is_new = lane_indices<I8>() >= splat<I8>(whole * vector_bytes - last);
  const Pair<I16> last_weights = arrange(is_new ? load<I8>(weights + last) : I8{});
  const std::uint32_t share = share_of_minimum(table.format, weights, table.width);

  const auto products = [&](const char* codes, Pair<I16> by) NARROWFLOAT_BODY {
    prefetch(codes);
    const Pair<I16> x = distances.read(codes);
    return x.low * by.low + x.high * by.high;
  };
  for (std::size_t i = 0; i < table.rows; ++i) {
    const char* const row = row_of(table, i);
    I32 total{};
    I16 part = products(row + last, last_weights);
    std::size_t v = 0;
    do {
      const std::size_t end = lane_min(whole, v + most_terms / 2 - 1);
#pragma GCC unroll 2
      for (; v < end; ++v) part += products(row + v * vector_bytes, arranged[v]);
      total += (as<I32>(as<U32>(part) << 16) >> 16) + (as<I32>(part) >> 16);
      part = I16{};
    } while (v < whole);
    sums[i] += share + fold_lanes(as<U32>(total), [](auto a, auto b) { return a + b; });
  }
}

void add_down_columns(const IntegerTable& shared, const std::int8_t* weights, std::uint32_t* sums) {
  const IntegerTable table = shared;
  const Distances distances(table.format);
  constexpr std::size_t band = 16;  // each of its rows is a stream for the processor to follow
  static_assert(band <= most_terms);
  const std::ptrdiff_t next_band = std::ptrdiff_t{band} * table.stride;
  for (std::size_t top = 0; top < table.rows; top += band) {
    const std::size_t count = lane_min(band, table.rows - top);
    I16 factors[band];
    for (std::size_t i = 0; i < count; ++i) factors[i] = splat<I16>(weights[top + i]);
    // The last vector overlaps the one before it, and gives the same parts there.
    std::int16_t parts[IntegerTableKernels::widest];
    for (std::size_t next = 0; next < table.width; next += vector_bytes) {
      const std::size_t j = lane_min(next, table.width - vector_bytes);
      const char* codes = row_of(table, top) + j;
      I16 even{}, odd{};
#pragma GCC unroll 4
      for (std::size_t i = 0; i < count; ++i, codes += table.stride) {
        prefetch(codes, next_band);
        const Pair<I16> x = distances.read(codes);
        even += x.low * factors[i], odd += x.high * factors[i];
      }
      store(parts + j, interleave(even, odd));
    }
    const std::uint32_t share = share_of_minimum(table.format, weights + top, count);
    for (std::size_t j = 0; j < table.width; ++j)
      sums[j] += share + static_cast<std::uint32_t>(parts[j]);
  }
}

constexpr IntegerTableKernels integer_table_kernels{add_along_rows, add_down_columns};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(IntegerTableKernels, NARROWFLOAT_TARGET::integer_table_kernels);
}
