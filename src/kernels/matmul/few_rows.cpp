// Products of a few rows, the activations, with a matrix of weights that is read once, as it lies.
#include "kernels/cast/convert_and_copy.hpp"
#include "kernels/matmul/sources.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

constexpr std::size_t width = lanes<float>;
// Of the activations and of the sums, in the workspace. Not a power of two, for the cache's sake.
constexpr std::size_t most_depth = 4096, pitch = most_depth + 64;

template <class Source>
constexpr std::size_t chunk = Source::vectors * width;

template <class Source>
NARROWFLOAT_INLINE void prefetch_weights(Row row, std::size_t i, std::ptrdiff_t ahead) {
  prefetch(row.codes + i * Source::bits / 8, ahead);
}

// The weights of one chunk, as the words that `Arithmetic` multiplies.
template <class Arithmetic, class Source>
NARROWFLOAT_INLINE auto load_words(const Source& source, Row row, std::size_t i) {
  if constexpr (Arithmetic::per_word == 2)
    return source.pairs(row, i);
  else
    return source.load(row, i);
}

// Watches bfloat16 weights for any too small for the pair instruction. Formats of one byte have
// been judged by their smallest value beforehand.
template <class Arithmetic, class Source>
struct Watch {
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

// Up to eight runs of weights, with the ends that do not fill a chunk copied out and padded.
template <class Source>
struct Runs {
  static constexpr std::size_t most = 8;
  Row rows[most], ends[most];
  std::size_t whole;  // the elements in full chunks
  bool has_ends;
  int least_exponent;    // that a weight may have, for the pair instruction and these activations
  std::ptrdiff_t ahead;  // from each run to the one that will follow it

  void cut(std::size_t count, std::size_t length, std::size_t block_length) {
    whole = length / chunk<Source> * chunk<Source>;
    has_ends = whole < length;
    for (std::size_t r = 0; has_ends && r < count; ++r) {
      std::memset(end_codes_[r], 0, sizeof end_codes_[r]);
      std::memcpy(end_codes_[r], rows[r].codes + whole * Source::bits / 8,
                  packed_bytes(length - whole, Source::bits));
      ends[r] = {end_codes_[r], end_scales_[r]};
      if (block_length == 0) continue;
      end_scales_[r][0] = rows[r].scales[whole / block_length];
      end_scales_[r][1] = rows[r].scales[(length - 1) / block_length];
    }
  }

 private:
  char end_codes_[most][chunk<Source> * Source::bits / 8];
  std::uint8_t end_scales_[most][2];
};

// Four sums across the lanes, in about the time of two.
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

// Runs lie along the depth: sums[m][r] += activations[m] . runs[r], for four runs.
template <class Arithmetic, class Source, std::size_t rows>
void dot_runs(const Source& shared, const Runs<Source>& runs, const float* activations,
              float* sums) {
  const Source source = shared;
  // A lone row has too few sums to hide the latency of an addition.
  constexpr std::size_t chains = rows == 1 ? 2 : 1;
  F32 totals[rows][4][chains] = {};
  Watch<Arithmetic, Source> watches[2];
  const auto add_chunk = [&](const Row* weights, std::size_t i, std::size_t at) NARROWFLOAT_BODY {
    const float* x = activations + at / Arithmetic::per_word;
    NARROWFLOAT_UNROLL
    for (std::size_t r = 0; r < 4; ++r) {
      prefetch_weights<Source>(weights[r], i, runs.ahead);
      const auto w = load_words<Arithmetic>(source, weights[r], i);
      NARROWFLOAT_UNROLL
      for (std::size_t v = 0; v < w.size(); ++v) {
        watches[r % 2].see(w[v]);
        NARROWFLOAT_UNROLL
        for (std::size_t m = 0; m < rows; ++m) {
          F32& total = totals[m][r][v % chains];
          total = Arithmetic::add(as<U32>(w[v]), load<U32>(x + m * pitch + v * width), total);
        }
      }
    }
  };
  for (std::size_t i = 0; i < runs.whole; i += chunk<Source>) add_chunk(runs.rows, i, i);
  if (runs.has_ends) add_chunk(runs.ends, 0, runs.whole);
  if constexpr (Watch<Arithmetic, Source>::needed) {
    if (watches[0].saw_below(runs.least_exponent) || watches[1].saw_below(runs.least_exponent)) {
      return dot_runs<TinyPairs, Source, rows>(shared, runs, activations, sums);
    }
  }
  NARROWFLOAT_UNROLL
  for (std::size_t m = 0; m < rows; ++m) {
    const auto of = [&](std::size_t r) NARROWFLOAT_BODY {
      return chains == 1 ? totals[m][r][0] : totals[m][r][0] + totals[m][r][chains - 1];
    };
    add_lanes_of_four(of(0), of(1), of(2), of(3), sums + m * pitch);
  }
}

// Runs lie across the lines: sums[m] += activations[m][r] * runs[r], for `count` runs.
template <class Arithmetic, class Source, std::size_t rows>
NARROWFLOAT_INLINE void add_chunk_of_runs(const Source& source, const Runs<Source>& runs,
                                          const Row* weights, std::size_t i, std::size_t count,
                                          const float* activations, float* sums) {
  F32 totals[rows][Source::vectors] = {};
  Watch<Arithmetic, Source> watch;
  for (std::size_t r = 0; r < count; r += Arithmetic::per_word) {
    std::array<U32, Source::vectors> w;
    const auto words = load_words<Arithmetic>(source, weights[r], i);
    prefetch_weights<Source>(weights[r], i, runs.ahead);
    if constexpr (Arithmetic::per_word == 2) {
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
  if constexpr (Watch<Arithmetic, Source>::needed) {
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

// Calls `visit(first, count)`, the count as a constant, for groups of rows that fit the registers.
template <std::size_t sums_a_row, class Visit>
NARROWFLOAT_INLINE void for_row_groups(std::size_t rows, Visit visit) {
  constexpr std::size_t rows_at_once = vector_registers / 2 / sums_a_row;
  for (std::size_t first = 0; first < rows; first += rows_at_once) {
    [&]<std::size_t... k>(std::index_sequence<k...>) NARROWFLOAT_BODY {
      ((std::min(rows - first, rows_at_once) == k + 1
            ? visit(first, std::integral_constant<std::size_t, k + 1>{})
            : void()),
       ...);
    }(std::make_index_sequence<rows_at_once>{});
  }
}

template <class Rearrange>
void rearrange_rows(float* values, std::size_t rows, std::size_t length, Rearrange rearrange) {
  for (std::size_t m = 0; m < rows; ++m) {
    for (float *at = values + m * pitch, *end = at + length; at < end; at += step)
      store(at, rearrange(load_pair<F32>(at)));
  }
}

Row row_of(const Factor& weights, std::size_t line, std::size_t depth) {
  if (weights.blocks == nullptr) return {address_of(weights, line, depth)};
  const BlockScheme& scheme = weights.blocks->scheme;
  const bool along = weights.runs_along_depth();
  const std::size_t first = along ? depth : line;
  return {address_of(weights, line, depth) + packed_bytes(first, scheme.bits()),
          weights.scales +
              static_cast<std::ptrdiff_t>(along ? line : depth) * weights.scales_stride +
              first / scheme.length};
}

// With `staged`, each run of weights is first decoded into the workspace.
template <class Arithmetic, class Source>
void accumulate(const Source& source, bool staged, const Matmul& product, Tile tile, float* sums) {
  float* const activations = sums + MatmulKernels::few_rows * pitch;
  float* const stage = activations + MatmulKernels::few_rows * pitch;
  const Factor& weights = product.right;
  const bool along = weights.runs_along_depth();
  const std::size_t group = along ? 4 : Runs<Source>::most;
  constexpr bool paired = Arithmetic::per_word == 2, splits = Source::splits && !paired;
  const Element words = paired ? Element(bfloat16) : Element::float32;
  Runs<Source> runs;
  runs.ahead =
      static_cast<std::ptrdiff_t>(group) * (along ? weights.line_stride : weights.depth_stride);
  const auto take_runs = [&](std::size_t line, std::size_t depth, std::size_t count,
                             std::size_t length) {
    for (std::size_t r = 0; r < count; ++r) {
      const std::size_t at_line = along ? line + r : line, at_depth = along ? depth : depth + r;
      runs.rows[r] = staged
                         ? Row{static_cast<const char*>(view_run(weights, at_line, at_depth, along,
                                                                 length, words, stage + r * pitch))}
                         : row_of(weights, at_line, at_depth);
    }
    if (count < group) {
      // Runs that do not exist read as zeros, which every format multiplied in pairs has.
      const Row zeros{
          static_cast<char*>(std::memset(stage + count * pitch, 0, length * Source::bits / 8 + 1)),
          runs.rows[0].scales};
      std::fill(runs.rows + count, runs.rows + group, zeros);
    }
    runs.cut(group, length, weights.blocks && !staged ? weights.blocks->scheme.length : 0);
  };

  // The activations of one pass should stay in the first-level cache.
  const std::size_t passes =
      (product.depth * std::max<std::size_t>(tile.rows, 2) + 2 * most_depth - 1) / (2 * most_depth);
  const std::size_t depth_step = round_up((product.depth + passes - 1) / passes, 64);
  for (std::size_t depth = 0; depth < product.depth; depth += depth_step) {
    if (depth != 0) product.checkpoint();
    const std::size_t length = std::min(depth_step, product.depth - depth),
                      padded = round_up(length, chunk<Source>);
    for (std::size_t m = 0; m < tile.rows; ++m) {
      read_run(product.left, tile.row + m, depth, true, length, words, activations + m * pitch,
               padded);
    }
    if (paired)
      runs.least_exponent =
          exponents_needed - lowest_exponent(activations, padded / 2, tile.rows, pitch);
    if (along) {
      if (splits)
        rearrange_rows(activations, tile.rows, padded, [](Floats x) { return deinterleave(x); });
      for (std::size_t j = 0; j < tile.columns; j += group) {
        take_runs(tile.column + j, depth, std::min(group, tile.columns - j), length);
        for_row_groups<4>(tile.rows, [&](std::size_t m, auto rows) {
          dot_runs<Arithmetic, Source, rows>(source, runs, activations + m * pitch,
                                             sums + m * pitch + j);
        });
      }
    } else {
      for (std::size_t p = 0; p < length; p += group) {
        const std::size_t count = std::min(group, length - p);
        take_runs(tile.column, depth + p, count, tile.columns);
        for_row_groups<Source::vectors>(tile.rows, [&](std::size_t m, auto rows) {
          add_runs<Arithmetic, Source, rows>(source, runs, count,
                                             activations + m * pitch + p / Arithmetic::per_word,
                                             sums + m * pitch);
        });
      }
    }
  }
  if (splits && !along) {
    rearrange_rows(sums, tile.rows, tile.columns,
                   [](Floats x) { return interleave(x.low, x.high); });
  }
}

// For weights of one byte, whose smallest value stands for them all.
[[maybe_unused]] bool no_product_is_tiny(const Matmul& product) {
  const Codec& codec = *product.right.element.codec;
  const int weights = codec.min_exponent - codec.format.mantissa_bits + Float32::bias;
  if (weights <= 0 || !codec.format.has_zero()) return false;
  for (std::size_t m = 0; m < product.rows; ++m) {
    for (std::size_t depth = 0; depth < product.depth; depth += most_depth) {
      std::uint16_t codes[most_depth];
      const std::size_t length = std::min(most_depth, product.depth - depth),
                        padded = round_up(length, step);
      read_run(product.left, m, depth, true, length, bfloat16, codes, padded);
      if (weights + lowest_exponent(codes, padded / 2, 1, 0) < exponents_needed) return false;
    }
  }
  return true;
}

}  // namespace

Flags multiply_few_rows(const Matmul& product, Tile tile, void* workspace) {
  auto* const sums = static_cast<float*>(workspace);
  for (std::size_t m = 0; m < tile.rows; ++m)
    std::fill_n(sums + m * pitch, round_up(tile.columns, 64), 0.0f);
  if (product.depth == 0) return write_sums(product, tile, sums, pitch);

  const Factor& weights = product.right;
  const std::ptrdiff_t stride =
      weights.runs_along_depth() ? weights.depth_stride : weights.line_stride;
  const bool contiguous =
      weights.blocks || stride == static_cast<std::ptrdiff_t>(weights.element.size());
  const auto directly = [&]<class Source>(const Source& source) {
    if constexpr (has_pair_instruction && std::is_base_of_v<FromPairs<Source>, Source>) {
      // Beside the tables of a byte format there are registers for few sums.
      if (multiplies_pairs(product)) {
        const bool as_they_lie =
            Source::bits == 16 || (tile.rows <= 2 && no_product_is_tiny(product));
        return as_they_lie ? accumulate<Pairs>(source, false, product, tile, sums)
                           : accumulate<Pairs>(Bfloat16Source{}, true, product, tile, sums);
      }
    }
    accumulate<Singles>(source, false, product, tile, sums);
  };
  if (!contiguous || !with_source(weights, directly)) {
    accumulate<Singles>(Float32Source{}, true, product, tile, sums);
  }
  return write_sums(product, tile, sums, pitch);
}

double dot(const Codec& codec, const void* a, const void* b, std::size_t n) {
  const Factor x{static_cast<const char*>(a), 0, codec.bytes, codec};
  const Factor y{static_cast<const char*>(b), 0, codec.bytes, codec};
  constexpr std::size_t run = 1024;
  double total = 0;
  const auto add_run = [&]<class Source>(const Source& source, Row first, Row second,
                                         std::size_t length) {
    F32 sums[2][Source::vectors] = {};
    const auto add_chunk = [&](std::size_t i, F32* into) NARROWFLOAT_BODY {
      prefetch_weights<Source>(first, i, 2048);
      prefetch_weights<Source>(second, i, 2048);
      const auto u = source.load(first, i), w = source.load(second, i);
      NARROWFLOAT_UNROLL
      for (std::size_t v = 0; v < u.size(); ++v) into[v] = multiply_add(u[v], w[v], into[v]);
    };
    std::size_t i = 0;
    for (; i + 2 * chunk<Source> <= length; i += 2 * chunk<Source>)
      add_chunk(i, sums[0]), add_chunk(i + chunk<Source>, sums[1]);
    if (i < length) add_chunk(i, sums[0]);
    F32 all{};
    for (std::size_t v = 0; v < Source::vectors; ++v) all += sums[0][v] + sums[1][v];
    total += fold_lanes(all, [](auto p, auto q) { return p + q; });
  };

  std::size_t done = 0;
  with_source(x, [&]<class Source>(const Source& source) {
    for (const std::size_t whole = n / chunk<Source> * chunk<Source>; done < whole;) {
      const std::size_t length = std::min(run, whole - done);
      add_run(source, row_of(x, 0, done), row_of(y, 0, done), length);
      done += length;
    }
  });
  for (; done < n; done += run) {
    alignas(64) float first[run], second[run];
    const std::size_t length = std::min(run, n - done), padded = round_up(length, step);
    read_run(x, 0, done, true, length, Element::float32, first, padded);
    read_run(y, 0, done, true, length, Element::float32, second, padded);
    add_run(Float32Source{}, {reinterpret_cast<char*>(first)}, {reinterpret_cast<char*>(second)},
            padded);
  }
  return total;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
