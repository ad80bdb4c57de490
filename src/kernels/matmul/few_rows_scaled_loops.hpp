// The loops of few_rows_loops.hpp, for sources that defer their scales (sources.hpp).
#pragma once

#include "kernels/matmul/few_rows_loops.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// Calls `visit(begin, end, chunk_at, stages)` for the stretches of `length` weights that are ready
// to load, in `count` runs. `chunk_at(r, i)` loads a chunk of run r.
template <std::size_t most, class Source>
NARROWFLOAT_INLINE void for_each_stretch(const Source& source, const typename Source::Run* runs,
                                         std::size_t count, std::size_t length,
                                         std::ptrdiff_t ahead, auto visit) {
  if constexpr (has_stage<Source>) {
    typename Source::Stage stages[most];
    for (std::size_t begin = 0; begin < length; begin += Source::span) {
      const std::size_t end = std::min(begin + Source::span, length);
      NARROWFLOAT_UNROLL
      for (std::size_t r = 0; r < most; ++r) {
        if (r < count) source.prepare(runs[r], begin, end - begin, stages[r], ahead);
      }
      visit(
          begin, end,
          [&](std::size_t r, std::size_t i)
              NARROWFLOAT_BODY { return source.load(runs[r], i, stages[r]); },
          stages);
    }
  } else {
    visit(
        0, length,
        [&](std::size_t r, std::size_t i) NARROWFLOAT_BODY { return source.load(runs[r], i); },
        nullptr);
  }
}

// parts[r][m] += chunks[r] * activations[m], lane by lane.
template <std::size_t vectors, std::size_t count, std::size_t rows, class Chunk>
NARROWFLOAT_INLINE void add_products(const Chunk (&chunks)[count], const float* activations,
                                     F32 (&parts)[count][rows]) {
  NARROWFLOAT_UNROLL
  for (std::size_t v = 0; v < vectors; ++v) {
    // Of the weights and the activations, those that are fewer wait in registers.
    NARROWFLOAT_UNROLL
    for (std::size_t n = 0; n < count * rows; ++n) {
      const std::size_t r = count > rows ? n / rows : n % count;
      const std::size_t m = count > rows ? n % rows : n / count;
      const F32 x = kept_in_register(load<F32>(activations + m * pitch + v * width));
      parts[r][m] = multiply_add(chunks[r][v], x, parts[r][m]);
    }
  }
}

// Adds the dot products of `count` runs and `rows` rows to totals[run][row], lane by lane. Chunks
// that share their scales have sums of their own, which are scaled as they join the totals.
template <std::size_t count, std::size_t rows, class Source>
[[gnu::noinline]] void add_scaled_dots(const Source& shared, const typename Source::Run* first_run,
                                       std::size_t length, std::ptrdiff_t ahead,
                                       const float* activations, F32 (*__restrict totals)[rows]) {
  // Local copies stay in registers.
  const Source source = shared;
  typename Source::Run runs[count];
  NARROWFLOAT_UNROLL
  for (std::size_t r = 0; r < count; ++r) runs[r] = first_run[r], Source::share(runs[r], runs[0]);
  const std::size_t alike = lane_max(Source::scaled_alike(runs[0]), chunk<Source>);
  const auto add_stretch = [&](std::size_t i, std::size_t end, auto chunk_at,
                               [[maybe_unused]] auto stages) NARROWFLOAT_BODY {
    if constexpr (has_offsets<Source>) {
      const float* const sums_of_16 = activations + MatmulKernels::few_rows * pitch + i / 16;
      NARROWFLOAT_UNROLL
      for (std::size_t n = 0; n < count * rows; ++n) {
        const std::size_t r = n / rows, m = n % rows;
        NARROWFLOAT_UNROLL
        for (std::size_t j = 0; j < Source::span / 16; j += width) {
          totals[r][m] = multiply_add(load<F32>(stages[r].offsets + j),
                                      load<F32>(sums_of_16 + m * pitch + j), totals[r][m]);
        }
      }
    }
    while (i < end) {
      const std::size_t first = i, last = lane_min(i + alike, end);
      F32 parts[count][rows] = {};
      do {
        if (i * Source::bits % 512 == 0) {  // once for each cache line
          NARROWFLOAT_UNROLL
          for (std::size_t r = 0; r < count; ++r) prefetch_weights<Source>(runs[r], i, ahead);
        }
        decltype(chunk_at(0, 0)) chunks[count];
        NARROWFLOAT_UNROLL
        for (std::size_t r = 0; r < count; ++r) chunks[r] = chunk_at(r, i);
        add_products<Source::vectors>(chunks, activations + i, parts);
        i += chunk<Source>;
      } while (Source::has_long_blocks && i < last);
      NARROWFLOAT_UNROLL
      for (std::size_t n = 0; n < count * rows; ++n) {
        const std::size_t r = n / rows, m = n % rows;
        totals[r][m] = multiply_add(parts[r][m], chunk_at(r, first).scale, totals[r][m]);
      }
    }
  };
  for_each_stretch<count>(source, runs, count, length, ahead, add_stretch);
}

// As `dot_runs`.
template <class Source, std::size_t rows>
void dot_scaled_runs(const Source& source, const Runs<Source>& runs, const float* activations,
                     float* sums) {
  constexpr std::size_t together = 4 * rows <= vector_registers / 2 ? 4 : 2;
  F32 totals[4][rows];
  NARROWFLOAT_UNROLL
  for (std::size_t n = 0; n < 4 * rows; ++n) totals[n / rows][n % rows] = F32{};
  for (std::size_t r = 0; r < 4; r += together) {
    add_scaled_dots<together>(source, runs.rows + r, runs.whole, runs.ahead, activations,
                              totals + r);
    if (runs.has_ends) {
      add_scaled_dots<together>(source, runs.ends + r, chunk<Source>, 0, activations + runs.whole,
                                totals + r);
    }
  }
  NARROWFLOAT_UNROLL
  for (std::size_t m = 0; m < rows; ++m)
    add_lanes_of_four(totals[0][m], totals[1][m], totals[2][m], totals[3][m], sums + m * pitch);
}

// As `add_runs`, up to four vectors at a time. The scales go to the activations, which are fewer.
template <class Source, std::size_t rows>
void add_scaled_runs(const Source& shared, const Runs<Source>& runs, std::size_t count,
                     const float* activations, float* sums) {
  const Source source = shared;
  constexpr std::size_t some = std::min(Source::vectors, 4);
  for (int is_end = 0; is_end <= runs.has_ends; ++is_end, sums += runs.whole) {
    const auto* const weights = is_end ? runs.ends : runs.rows;
    const auto add_chunk = [&](std::size_t i, auto chunk_at) NARROWFLOAT_BODY {
      NARROWFLOAT_UNROLL
      for (std::size_t first = 0; first < Source::vectors; first += some) {
        F32 totals[rows][some] = {};
        for (std::size_t r = 0; r < count; ++r) {
          const auto w = chunk_at(r, i);
          if (first == 0) prefetch_weights<Source>(weights[r], i, runs.ahead);
          NARROWFLOAT_UNROLL
          for (std::size_t n = 0; n < some * rows; ++n) {
            F32& total = totals[n / some][n % some];
            total = multiply_add(w[first + n % some], w.scale * activations[n / some * pitch + r],
                                 total);
          }
        }
        NARROWFLOAT_UNROLL
        for (std::size_t n = 0; n < some * rows; ++n) {
          float* const to = sums + n / some * pitch + i + (first + n % some) * width;
          store(to, load<F32>(to) + totals[n / some][n % some]);
        }
      }
    };
    for_each_stretch<Runs<Source>::most>(
        source, weights, count, is_end ? chunk<Source> : runs.whole, runs.ahead,
        [&](std::size_t i, std::size_t end, auto chunk_at, [[maybe_unused]] auto stages)
            NARROWFLOAT_BODY {
              for (; i < end; i += chunk<Source>) add_chunk(i, chunk_at);
            });
  }
}

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET
