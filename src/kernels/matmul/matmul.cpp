// The entry to the matmul kernels, and what they share.
#include "kernels/cast/convert_and_copy.hpp"
#include "kernels/matmul/sources.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

constexpr std::size_t piece = 1024;

void decode_run(const Factor& factor, const char* from, Element to, void* out, std::size_t n) {
  if constexpr (may_use<Feature::vbmi>) {
    if (uses<Feature::vbmi>() && factor.element.size() == 1 && to.size() == 2) {
      const auto body = [source = ByteSource(*factor.element.codec)](
                            NeedsFallback&, std::size_t, std::uint16_t* words, const char* codes)
                            NARROWFLOAT_BODY {
                              const auto [first, second] = source.pairs({codes}, 0);
                              return storing(words, Pair<U32>{first, second});
                            };
      return stream<vector_bytes>(n, body, never, static_cast<std::uint16_t*>(out), from);
    }
  }
  convert({factor.element, to}, from, out, n);
}

void dequantize_run(const Factor& factor, std::size_t line, std::size_t depth, bool along_depth,
                    std::size_t n, float* to) {
  const bool packs_depth = factor.runs_along_depth();
  const std::size_t row = packs_depth ? line : depth, first = packs_depth ? depth : line;
  const std::size_t rows = along_depth == packs_depth ? 1 : n;
  for (std::size_t i = 0; i < rows; ++i) {
    factor.blocks->scheme.layout->decode(
        *factor.blocks, factor.scaled_row(row + i),
        {Element::float32, reinterpret_cast<char*>(to + i), first, rows == 1 ? n : 1, 0});
  }
}

// 0 if the line is all finite, else the bits of its largest magnitude: infinity, or a NaN.
std::uint32_t worst_in_line(const Factor& factor, std::size_t line, std::size_t depth) {
  std::uint32_t worst = 0;
  for (std::size_t first = 0; first < depth && worst <= Float32::infinity; first += piece) {
    float buffer[piece];
    const std::size_t n = std::min(piece, depth - first);
    const auto* bits = static_cast<const Unaligned<std::uint32_t>*>(
        view_run(factor, line, first, true, n, Element::float32, buffer));
    for (std::size_t i = 0; i < n; ++i) worst = lane_max(worst, bits[i].value & Float32::magnitude);
  }
  return worst >= Float32::infinity ? worst : 0;
}

// A sum that is not finite raises a flag unless it only passes on what its factors held.
Flags flags_of_nonfinite_sums(const Matmul& product, Tile tile, const float* sums,
                              std::size_t pitch) {
  constexpr std::uint32_t unknown = 1;
  std::uint32_t worst_columns[MatmulKernels::most_columns];
  std::fill_n(worst_columns, tile.columns, unknown);
  Flags flags = 0;
  for (std::size_t i = 0; i < tile.rows; ++i) {
    std::uint32_t worst_row = unknown;
    for (std::size_t j = 0; j < tile.columns && worst_row <= Float32::infinity; ++j) {
      const std::uint32_t size =
          std::bit_cast<std::uint32_t>(sums[i * pitch + j]) & Float32::magnitude;
      if (size < Float32::infinity) continue;
      if (worst_row == unknown)
        worst_row = worst_in_line(product.left, tile.row + i, product.depth);
      if (worst_columns[j] == unknown)
        worst_columns[j] = worst_in_line(product.right, tile.column + j, product.depth);
      const std::uint32_t worst = lane_max(worst_row, worst_columns[j]);
      if (worst == 0) flags |= flag::overflow;
      if (size > Float32::infinity && worst <= Float32::infinity) flags |= flag::invalid;
    }
  }
  return flags;
}

char* result_at(const Matmul& product, std::size_t row, std::size_t column) {
  return product.out + static_cast<std::ptrdiff_t>(row) * product.row_stride +
         static_cast<std::ptrdiff_t>(column) * product.column_stride;
}

// Writes whole vectors of sums to contiguous rows, and says whether all were ordinary values, which
// raise no flag. If not, they must be written again.
template <class Encode>
bool write_ordinary(const Matmul& product, Tile tile, const float* sums, std::size_t pitch,
                    Encode encode) {
  const std::ptrdiff_t stride = product.row_stride;
  char* out = result_at(product, tile.row, tile.column);
  for (std::size_t i = 0; i < tile.rows; ++i, out += stride) {
    for (std::size_t j = 0; j < tile.columns; j += step) {
      NeedsFallback fallback;
      const auto codes = encode(load_pair<F32>(sums + i * pitch + j), fallback);
      if (fallback) return false;
      store(out + j * (sizeof codes / step), codes);
    }
  }
  return true;
}

bool write_ordinary(const Matmul& product, Tile tile, const float* sums, std::size_t pitch) {
  if (same_codes(product.result, bfloat16)) {
    const Bfloat16FastCodec fast_codec(bfloat16);
    return write_ordinary(product, tile, sums, pitch, [=](Floats x, NeedsFallback& fallback) {
      return fast_codec.encode(x, fallback);
    });
  }
  return product.result.kind == Element::float32 &&
         write_ordinary(product, tile, sums, pitch, [](Floats x, NeedsFallback& fallback) {
           fallback.if_greater(lane_max(as<U32>(x.low) << 1, as<U32>(x.high) << 1),
                               splat<U32>((Float32::infinity - 1) << 1));
           return x;
         });
}

Flags multiply(const Matmul& product, Tile tile, void* workspace) {
  return (product.rows <= MatmulKernels::few_rows ? multiply_few_rows : multiply_packed)(
      product, tile, workspace);
}

constexpr MatmulKernels matmul_kernels{multiply, dot};

}  // namespace

const void* view_run(const Factor& factor, std::size_t line, std::size_t depth, bool along_depth,
                     std::size_t n, Element to, void* buffer) {
  if (factor.blocks != nullptr) {
    dequantize_run(factor, line, depth, along_depth, n, static_cast<float*>(buffer));
    return buffer;
  }
  const char* from = address_of(factor, line, depth);
  const std::ptrdiff_t stride = along_depth ? factor.depth_stride : factor.line_stride;
  const std::size_t size = factor.element.size();
  const bool contiguous = n == 1 || stride == static_cast<std::ptrdiff_t>(size);
  if (same_codes(factor.element, to)) {
    if (contiguous) return from;
    gather(from, stride, static_cast<char*>(buffer), n, size);
  } else if (contiguous) {
    decode_run(factor, from, to, buffer, n);
  } else {
    for (std::size_t first = 0; first < n; first += piece) {
      char gathered[2 * piece];
      const std::size_t count = std::min(piece, n - first);
      gather(from + static_cast<std::ptrdiff_t>(first) * stride, stride, gathered, count, size);
      decode_run(factor, gathered, to, static_cast<char*>(buffer) + first * to.size(), count);
    }
  }
  return buffer;
}

void read_run(const Factor& factor, std::size_t line, std::size_t depth, bool along_depth,
              std::size_t n, Element to, void* buffer, std::size_t padded) {
  const void* viewed = view_run(factor, line, depth, along_depth, n, to, buffer);
  if (viewed != buffer) std::memcpy(buffer, viewed, n * to.size());
  if (padded > n)
    std::memset(static_cast<char*>(buffer) + n * to.size(), 0, (padded - n) * to.size());
}

Flags write_sums(const Matmul& product, Tile tile, const float* sums, std::size_t pitch) {
  const std::size_t size = product.result.size();
  const bool contiguous =
      tile.columns == 1 || product.column_stride == static_cast<std::ptrdiff_t>(size);
  if (contiguous && tile.columns % step == 0 && write_ordinary(product, tile, sums, pitch))
    return 0;
  Flags flags = 0;
  std::uint32_t worst = 0;
  // Short rows are rounded together, since each conversion has a cost.
  constexpr std::size_t longest_joined = 128;
  const std::size_t together = tile.columns <= longest_joined ? piece / tile.columns : 1;
  const std::size_t row_bytes = tile.columns * size;
  for (std::size_t i = 0; i < tile.rows; i += together) {
    const std::size_t rows = std::min(together, tile.rows - i), n = rows * tile.columns;
    const float* totals = sums + i * pitch;
    alignas(64) float joined[piece + lanes<float>];
    if (rows > 1 && pitch != tile.columns) {
      for (std::size_t m = 0; m < rows; ++m) {
        for (std::size_t j = 0; j < tile.columns; j += lanes<float>)
          store(joined + m * tile.columns + j, load<F32>(totals + m * pitch + j));
      }
      totals = joined;
    }
    for (std::size_t j = 0; j < n; ++j)
      worst = lane_max(worst, std::bit_cast<std::uint32_t>(totals[j]) & Float32::magnitude);
    char* const out = result_at(product, tile.row + i, tile.column);
    const bool runs_on =
        contiguous && (rows == 1 || product.row_stride == static_cast<std::ptrdiff_t>(row_bytes));
    alignas(64) char rounded[sizeof(float) * MatmulKernels::most_columns];
    flags |= convert({Element::float32, product.result}, totals, runs_on ? out : rounded, n);
    for (std::size_t m = 0; !runs_on && m < rows; ++m) {
      char* const row = out + static_cast<std::ptrdiff_t>(m) * product.row_stride;
      if (contiguous) {
        std::memcpy(row, rounded + m * row_bytes, row_bytes);
      } else {
        scatter(rounded + m * row_bytes, row, product.column_stride, tile.columns, size);
      }
    }
  }
  return worst < Float32::infinity ? flags
                                   : flags | flags_of_nonfinite_sums(product, tile, sums, pitch);
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(MatmulKernels, NARROWFLOAT_TARGET::matmul_kernels);
}
