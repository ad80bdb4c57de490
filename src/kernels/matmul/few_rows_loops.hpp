// The innermost loops of few_rows.hpp: one for each way that the weights may lie in memory.
//
// `Arithmetic` is Singles, Pairs or TinyPairs (multiply_add.hpp), `Source` decodes the weights
// (sources.hpp), and `rows` counts the rows of activations, whose sums all stay in registers.
#pragma once

#include "kernels/matmul/scaled_sources.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
// Each file that includes this has sources of its own, and the compiler inlines more of what no
// other file can call.
namespace {

constexpr std::size_t width = lanes<float>;
// The most activations of a row that one pass takes.
constexpr std::size_t most_depth = 4096;
// The floats from one row of the workspace to the next. With a power of two, all rows would compete
// for the same sets of the cache, and with whole cache lines for the same banks.
constexpr std::size_t pitch = most_depth + 64 + width;

// The weights of one chunk, as the words that `Arithmetic` multiplies.
template <class Arithmetic, class Source>
NARROWFLOAT_INLINE auto load_words(const Source& source, typename Source::Run row, std::size_t i) {
  if constexpr (Arithmetic::per_word == 2)
    return source.pairs(row, i);
  else
    return source.load(row, i);
}

// Watches bfloat16 weights for any too small for the pair instruction. Formats of one byte have
// been judged by their smallest value beforehand.
template <class Arithmetic, class Source>
struct TinyWeightWatch {
  static constexpr bool needed = std::is_same_v<Arithmetic, Pairs> && Source::bits == 16;
  Smallest smallest;

  template <class V>
  NARROWFLOAT_INLINE void see(V words) {
    if constexpr (needed) smallest.see(as<U16>(words));
  }
  NARROWFLOAT_INLINE bool saw_below(int exponent) const {
    return needed && smallest.is_below(exponent);
  }
};

// Up to eight contiguous runs of weights, of one length, that are read side by side. An end that
// does not fill a chunk is copied out and padded with zeros, so that the loops read whole chunks.
template <class Source>
struct Runs {
  using Run = typename Source::Run;
  static constexpr std::size_t most = 8;
  Run rows[most], ends[most];
  std::size_t whole;  // the elements in full chunks
  bool has_ends;
  int least_exponent;    // that a weight may have, for the pair instruction and these activations
  std::ptrdiff_t ahead;  // the bytes from each run to the one that will follow it

  typename Source::Room room[most];

  // Call this once `rows` is set.
  void copy_ends(std::size_t count, std::size_t length) {
    whole = length / chunk<Source> * chunk<Source>;
    has_ends = whole < length;
    for (std::size_t r = 0; has_ends && r < count; ++r) {
      std::memset(end_codes_[r], 0, sizeof end_codes_[r]);
      std::memcpy(end_codes_[r], rows[r].codes + whole * Source::bits / 8,
                  packed_bytes(length - whole, Source::bits));
      ends[r] = Source::rest_of(rows[r], whole, length, room[r]);
      ends[r].codes = end_codes_[r];
    }
  }

 private:
  char end_codes_[most][chunk<Source> * lane_max(Source::bits, 1) / 8];
};

// Adds the lanes of `a` to sums[0], those of `b` to sums[1], and so on, in about the time of two.
NARROWFLOAT_INLINE void add_lanes_of_four(F32 a, F32 b, F32 c, F32 d, float* sums) {
  const auto merge = [](F32 x, F32 y) NARROWFLOAT_BODY {
    const Floats mixed = interleave(x, y);
    return mixed.low + mixed.high;
  };
  float parts[width];
  store(parts, merge(merge(a, c), merge(b, d)));
  using Four = float __attribute__((vector_size(16)));
  Four total = load<Four>(parts);
  for (std::size_t i = 4; i < width; i += 4) total += load<Four>(parts + i);
  store(sums, load<Four>(sums) + total);
}

// Decoding bytes to pairs costs as much as multiplying them by four rows. So for more rows it is
// better to take two runs at a time, and decode them once.
template <class Arithmetic, class Source>
constexpr std::size_t least_runs_at_once =
    (Arithmetic::per_word == 2 && Source::bits == 8) || defers_scales<Source> ? 2 : 4;

// For weights that run along the depth. Each of four runs is a column of the result:
// sums[m][r] += dot(activations[m], runs[r]).
template <class Arithmetic, class Source, std::size_t rows>
void dot_runs(const Source& shared, const Runs<Source>& runs, const float* activations,
              float* sums) {
  const Source source = shared;  // a local copy stays in registers
  // A lone row has too few sums to hide the latency of an addition.
  constexpr std::size_t chains = rows == 1 ? 2 : 1;
  F32 totals[rows][4][chains] = {};
  TinyWeightWatch<Arithmetic, Source> watches[2];
  constexpr std::size_t at_once = rows > 4 ? least_runs_at_once<Arithmetic, Source> : 4;
  // Runs with no gap between them are asked for as one stream, which is faster.
  const Row first_run = runs.rows[0];
  const bool adjoin = runs.rows[1].codes == first_run.codes + runs.whole * Source::bits / 8;
  const std::ptrdiff_t ahead = runs.ahead;
  const auto add_chunk = [&](const auto* weights, std::size_t first, std::size_t i,
                             std::size_t at) NARROWFLOAT_BODY {
    const char* x = reinterpret_cast<const char*>(activations) + at * (4 / Arithmetic::per_word);
    // If four chunks fit in a cache line, the runs take turns to prefetch.
    constexpr bool take_turns = chunk<Source> * Source::bits <= 128;
    if (take_turns && adjoin) {
      prefetch_weights<Source>(first_run, 4 * at, ahead);
    } else if constexpr (take_turns) {
      prefetch_weights<Source>(runs.rows[at / chunk<Source> % 4],
                               at / (4 * chunk<Source>)*(4 * chunk<Source>), runs.ahead);
    }
    // Two runs are decoded before either is used, so that no activation has to stay in a register.
    constexpr std::size_t together = at_once == 2 ? 2 : 1;
    NARROWFLOAT_UNROLL
    for (std::size_t done = 0; done < at_once; done += together) {
      const std::size_t r = first + done;
      decltype(load_words<Arithmetic>(source, *weights, i)) w[together];
      NARROWFLOAT_UNROLL
      for (std::size_t k = 0; k < together; ++k) {
        if constexpr (!take_turns) prefetch_weights<Source>(weights[r + k], i, runs.ahead);
        w[k] = load_words<Arithmetic>(source, weights[r + k], i);
      }
      NARROWFLOAT_UNROLL
      for (std::size_t v = 0; v < w[0].size(); ++v) {
        NARROWFLOAT_UNROLL
        for (std::size_t k = 0; k < together; ++k) watches[(r + k) % 2].see(w[k][v]);
        NARROWFLOAT_UNROLL
        for (std::size_t n = 0; n < rows * together; ++n) {
          const std::size_t m = n / together, k = n % together;
          F32& total = totals[m][r + k][v % chains];
          total =
              Arithmetic::add(as<U32>(w[k][v]), load<U32>(x + 4 * (m * pitch + v * width)), total);
        }
      }
    }
  };
  // These copies stay in registers.
  typename Source::Run four[4] = {runs.rows[0], runs.rows[1], runs.rows[2], runs.rows[3]};
  for (auto& run : four) Source::share(run, runs.rows[0]);
  NARROWFLOAT_UNROLL
  for (std::size_t first = 0; first < 4; first += at_once) {
    for (std::size_t i = 0; i < runs.whole; i += chunk<Source>) add_chunk(four, first, i, i);
    if (runs.has_ends) add_chunk(runs.ends, first, 0, runs.whole);
  }
  if constexpr (TinyWeightWatch<Arithmetic, Source>::needed) {
    // Nothing is stored yet, so the runs can be done again without the instruction.
    if (watches[0].saw_below(runs.least_exponent) || watches[1].saw_below(runs.least_exponent)) {
      return dot_runs<TinyPairs, Source, rows>(shared, runs, activations, sums);
    }
  }
  NARROWFLOAT_UNROLL
  for (std::size_t m = 0; m < rows; ++m) {
    const auto total_of = [&](std::size_t r) NARROWFLOAT_BODY {
      return chains == 1 ? totals[m][r][0] : totals[m][r][0] + totals[m][r][chains - 1];
    };
    add_lanes_of_four(total_of(0), total_of(1), total_of(2), total_of(3), sums + m * pitch);
  }
}

// The chunk of `add_runs` that starts at weight `i` of each run.
template <class Arithmetic, class Source, std::size_t rows>
NARROWFLOAT_INLINE void add_chunk_of_runs(const Source& source, const Runs<Source>& runs,
                                          const typename Source::Run* weights, std::size_t i,
                                          std::size_t count, const float* activations,
                                          float* sums) {
  F32 totals[rows][Source::vectors] = {};
  TinyWeightWatch<Arithmetic, Source> watch;
  for (std::size_t r = 0; r < count; r += Arithmetic::per_word) {
    std::array<U32, Source::vectors> w;
    const auto words = load_words<Arithmetic>(source, weights[r], i);
    prefetch_weights<Source>(weights[r], i, runs.ahead);
    if constexpr (Arithmetic::per_word == 2) {
      // A word must hold two steps of the depth, so this run is interleaved with the next.
      const auto next = source.pairs(weights[r + 1], i);
      prefetch_weights<Source>(weights[r + 1], i, runs.ahead);
      NARROWFLOAT_UNROLL
      for (std::size_t v = 0; v < words.size(); ++v) {
        const Pair<U16> mixed = interleave(as<U16>(words[v]), as<U16>(next[v]));
        w[2 * v] = as<U32>(mixed.low), w[2 * v + 1] = as<U32>(mixed.high);
        watch.see(words[v]), watch.see(next[v]);
      }
    } else {
      w = std::bit_cast<decltype(w)>(words);
    }
    NARROWFLOAT_UNROLL
    for (std::size_t m = 0; m < rows; ++m) {
      const U32 x =
          splat<U32>(load<std::uint32_t>(activations + m * pitch + r / Arithmetic::per_word));
      NARROWFLOAT_UNROLL
      for (std::size_t v = 0; v < w.size(); ++v)
        totals[m][v] = Arithmetic::add(w[v], x, totals[m][v]);
    }
  }
  if constexpr (TinyWeightWatch<Arithmetic, Source>::needed) {
    if (watch.saw_below(runs.least_exponent)) [[unlikely]] {
      return add_chunk_of_runs<TinyPairs, Source, rows>(source, runs, weights, i, count,
                                                        activations, sums);
    }
  }
  NARROWFLOAT_UNROLL
  for (std::size_t k = 0; k < rows * Source::vectors; ++k) {
    float* at = sums + k / Source::vectors * pitch + k % Source::vectors * width;
    store(at, load<F32>(at) + totals[k / Source::vectors][k % Source::vectors]);
  }
}

// For weights that run across the lines. Each of `count` runs is one step of the depth, and adds to
// every column: sums[m][j] += activations[m][r] * runs[r][j].
template <class Arithmetic, class Source, std::size_t rows>
void add_runs(const Source& shared, const Runs<Source>& runs, std::size_t count,
              const float* activations, float* sums) {
  const Source source = shared;
  for (std::size_t i = 0; i < runs.whole + runs.has_ends; i += chunk<Source>) {
    const bool is_end = i == runs.whole;
    add_chunk_of_runs<Arithmetic, Source, rows>(source, runs, is_end ? runs.ends : runs.rows,
                                                is_end ? 0 : i, count, activations, sums + i);
  }
}

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET
