#include "runtime/reduce/summarizer.hpp"

#include <vector>

#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::runtime {
namespace {

using Pass = Summarizer::Pass;

// Rows whose elements need not be contiguous.
struct Block {
  Operand row;  // the first
  std::ptrdiff_t row_stride;
  std::size_t rows, width;
  const char* readable_end;
};

// Terms that no kernel can read in place are first decoded to float32, in cache-sized parts.
void summarize_staged(const Block& block, Pass pass, bool by_column, const double* centers,
                      double* totals) {
  constexpr std::size_t capacity = 4096;
  alignas(64) float stage[capacity + SummaryKernels::padding];
  const auto kernel = kernels<SummaryKernels>().kernel_for(
      pass.summary, pass.skips_nan, Element::float32, by_column, block.width);
  const std::size_t width = std::min(block.width, capacity), band = capacity / width;
  for (std::size_t top = 0; top < block.rows; top += band) {
    for (std::size_t left = 0; left < block.width; left += width) {
      const std::size_t rows = std::min(band, block.rows - top),
                        n = std::min(width, block.width - left);
      const auto pitch = static_cast<std::ptrdiff_t>(n * sizeof(float));
      Operand from = block.row.from(left);
      from.data += static_cast<std::ptrdiff_t>(top) * block.row_stride;
      const Operand to{reinterpret_cast<char*>(stage), sizeof(float), Element::float32};
      convert_rows(from, block.row_stride, to, pitch, rows, n);
      std::fill_n(stage + rows * n, SummaryKernels::padding, 0.0f);
      const std::size_t first = by_column ? left : top;
      kernel({to.data, to.element, rows, n, pitch, reinterpret_cast<char*>(std::end(stage))},
             centers + first, totals + first);
    }
  }
}

// Finds the extreme of each long row of one-byte codes, and decodes only the winning code.
void choose_from_bytes(const Block& block, Pass pass, double* totals) {
  const Codec& codec = *block.row.element.codec;
  const Fold fold = pass.summary == Summary::maximum
                        ? (pass.skips_nan ? Fold::fmax : Fold::maximum)
                        : (pass.skips_nan ? Fold::fmin : Fold::minimum);
  const char* row = block.row.data;
  for (std::size_t r = 0; r < block.rows; ++r, row += block.row_stride) {
    const Extreme found = kernels<ExtremeKernels>().extreme(codec, fold, row, block.width);
    const double value = codec.to_double(static_cast<std::uint8_t>(row[found.index]));
    totals[r] = merge_totals(pass.summary, pass.skips_nan, totals[r], value);
  }
}

void summarize_block(const Block& block, Pass pass, bool by_column, const double* centers,
                     double* totals) {
  const Element element = block.row.element;
  const bool chooses = pass.summary == Summary::maximum || pass.summary == Summary::minimum;
  if (chooses && !by_column && element.size() == 1 && block.row.stride == 1 && block.width >= 256)
    return choose_from_bytes(block, pass, totals);
  const auto kernel = block.row.stride == block.row.size() || block.width == 1
                          ? kernels<SummaryKernels>().kernel_for(pass.summary, pass.skips_nan,
                                                                 element, by_column, block.width)
                          : nullptr;
  if (kernel == nullptr) return summarize_staged(block, pass, by_column, centers, totals);
  kernel({block.row.data, element, block.rows, block.width, block.row_stride, block.readable_end},
         centers, totals);
}

// A few columns would leave most of a vector empty. So if the rows are adjacent in memory, many are
// read as one wide row, and the totals that belong to the same column are merged at the end.
void summarize_columns(Block block, Pass pass, const double* centers, double* totals) {
  constexpr std::size_t folded_rows = 32, most_columns = 31;
  const bool is_dense =
      block.row_stride == Offsets{}.along({0, block.row.stride, 0}, block.width).in;
  if (is_dense && block.width <= most_columns && block.rows >= 8 * folded_rows) {
    const std::size_t width = block.width * folded_rows, rows = block.rows / folded_rows;
    alignas(64) double all_centers[most_columns * folded_rows], parts[most_columns * folded_rows];
    std::fill_n(parts, width, neutral_of(pass.summary, pass.skips_nan));
    for (std::size_t r = 0; r < folded_rows; ++r)
      std::copy_n(centers, block.width, all_centers + r * block.width);
    const std::ptrdiff_t stride = block.row_stride * std::ptrdiff_t{folded_rows};
    summarize_block({block.row, stride, rows, width, block.readable_end}, pass, true, all_centers,
                    parts);
    for (std::size_t r = 0; r < folded_rows; ++r) {
      for (std::size_t j = 0; j < block.width; ++j)
        totals[j] =
            merge_totals(pass.summary, pass.skips_nan, totals[j], parts[r * block.width + j]);
    }
    block.row.data += static_cast<std::ptrdiff_t>(rows) * stride;
    block.rows -= rows * folded_rows;
  }
  summarize_block(block, pass, true, centers, totals);
}

void start(Pass pass, double* totals, std::size_t n) {
  kernels<SummaryKernels>().fill(totals, n + SummaryKernels::padding,
                                 pass.initial.value_or(neutral_of(pass.summary, pass.skips_nan)));
}

}  // namespace

void Summarizer::summarize_chunk(const ResultTile& tile, Pass pass, std::size_t chunk,
                                 double* totals) const {
  static const Totals zeros{};
  const double* const centers = (pass.centers ? pass.centers : &zeros)->values;
  start(pass, totals, tile.count);
  const std::size_t all = tiling_.terms_each, each = chunks_ == 1 ? all : all / chunks_;
  const auto take = [&](std::ptrdiff_t offset, std::size_t n) {
    Operand row{tile.terms.data + offset, tile.terms.stride, tile.terms.element};
    if (tiling_.by_column)
      return summarize_columns({row, tiling_.run.stride, n, tile.count, readable_end_}, pass,
                               centers, totals);
    row.stride = tiling_.run.stride;
    summarize_block({row, tile.terms.stride, tile.count, n, readable_end_}, pass, false, centers,
                    totals);
  };
  tiling_.for_each_part(chunk * each, chunk + 1 == chunks_ ? all : (chunk + 1) * each, SIZE_MAX,
                        take);
}

void Summarizer::summarize(const ResultTile& tile, Pass pass, Totals& totals) const {
  if (chunks_ == 1) return summarize_chunk(tile, pass, 0, totals.values);
  // The chunks are merged in order, whichever thread took each, and only a few are held at once.
  const std::size_t pitch = tile.count + SummaryKernels::padding;
  const std::size_t wave = std::min(chunks_, std::max(threads_, Tiling::most_results / pitch));
  std::vector<double> parts(wave * pitch);
  start(pass, totals.values, tile.count);
  pass.initial.reset();
  for (std::size_t first = 0; first < chunks_; first += wave) {
    const std::size_t count = std::min(wave, chunks_ - first);
    parallel_for(count, threads_, [&](std::size_t k) {
      return summarize_chunk(tile, pass, first + k, &parts[k * pitch]), Flags{0};
    });
    for (std::size_t k = 0; k < count; ++k) {
      for (std::size_t j = 0; j < tile.count; ++j)
        totals.values[j] =
            merge_totals(pass.summary, pass.skips_nan, totals.values[j], parts[k * pitch + j]);
    }
  }
}

}  // namespace narrowfloat::runtime
