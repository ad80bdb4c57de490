// Large products. A block of each factor is decoded into words laid out for the innermost loop,
// where a word is one float32 or, if the processor multiplies those, two bfloat16 of adjacent
// depth.
//
//   left:   [line][word]                     a word is broadcast to all lanes
//   right:  [panel][word][line in panel]     a panel is as wide as the sums that fit in registers
#include "kernels/matmul/multiply_add.hpp"
#include "simd/panel_shape.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

using Word = std::uint32_t;

constexpr std::size_t width = lanes<Word>;
constexpr std::size_t panel_rows = panel_shape.rows, panel_vectors = panel_shape.vectors,
                      panel_columns = panel_vectors * width;
constexpr std::size_t strip_rows = MatmulKernels::row_grain;
static_assert(panel_rows % 2 == 0 && strip_rows % panel_rows == 0);
static_assert(panel_vectors % 2 == 0 && MatmulKernels::column_grain % panel_columns == 0);
constexpr std::size_t most_words = panel_shape.depth_words;
constexpr std::size_t block_words = panel_shape.block_words, most_columns = 576;
constexpr std::size_t left_pitch = most_words + 16, stage_pitch = most_columns + 16;

struct Workspace {
  Word right[block_words];
  Word left[strip_rows][left_pitch];
  Word stage[width][stage_pitch];
  float sums[MatmulKernels::most_rows * stage_pitch];
};
static_assert(sizeof(Workspace) <= MatmulKernels::workspace_bytes);

// How the depth is cut. It depends on the product alone, never on the tile.
struct Plan {
  std::size_t per_word = 1, words;

  explicit Plan(const Matmul& product) {
    if (multiplies_pairs(product)) per_word = 2;
    const std::size_t all = std::max<std::size_t>((product.depth + per_word - 1) / per_word, 1);
    const std::size_t blocks = (all + most_words - 1) / most_words;
    words = round_up((all + blocks - 1) / blocks, 32);
  }

  Element element() const { return per_word == 2 ? Element(bfloat16) : Element::float32; }
};

struct Block {
  const Factor& factor;
  std::size_t line, lines, depth, length;
};

NARROWFLOAT_INLINE void transpose(U32 (&square)[width]) {
  NARROWFLOAT_UNROLL
  for (std::size_t round = 1; round < width; round *= 2) {
    U32 next[width];
    NARROWFLOAT_UNROLL
    for (std::size_t i = 0; i < width / 2; ++i) {
      const Pair<U32> mixed = interleave(square[i], square[i + width / 2]);
      next[2 * i] = mixed.low, next[2 * i + 1] = mixed.high;
    }
    NARROWFLOAT_UNROLL
    for (std::size_t i = 0; i < width; ++i) square[i] = next[i];
  }
}

// `count` words, a multiple of `width`, as they run in the factor's memory: those of one line, or
// one of each line. Beyond the block they are zero.
const Word* words_at(const Block& block, const Plan& plan, std::size_t index, std::size_t count,
                     Word* buffer) {
  const bool along = block.factor.runs_along_depth();
  const auto run = [&](std::size_t at, std::size_t padded, void* space) {
    const std::size_t line = block.line + (along ? at : 0), depth = block.depth + (along ? 0 : at);
    const std::size_t n = along ? block.length : block.lines;
    if (at >= (along ? block.lines : block.length))
      return static_cast<const void*>(std::memset(space, 0, padded * plan.element().size()));
    if (n == padded) return view_run(block.factor, line, depth, along, n, plan.element(), space);
    read_run(block.factor, line, depth, along, n, plan.element(), space, padded);
    return static_cast<const void*>(space);
  };
  if (along || plan.per_word == 1)
    return static_cast<const Word*>(run(index, count * (along ? plan.per_word : 1), buffer));

  std::uint16_t spaces[2][most_columns];
  const auto* even = static_cast<const std::uint16_t*>(run(2 * index, count, spaces[0]));
  const auto* odd = static_cast<const std::uint16_t*>(run(2 * index + 1, count, spaces[1]));
  for (std::size_t i = 0; i < count; i += step)
    store(buffer + i, interleave(load<U16>(even + i), load<U16>(odd + i)));
  return buffer;
}

// Calls `put(line, word, vector)`; a vector holds successive words if `by_line`, else one word of
// successive lines.
template <class Put>
NARROWFLOAT_INLINE void pack(const Block& block, const Plan& plan, bool by_line, Workspace& space,
                             Put put) {
  const bool along = block.factor.runs_along_depth();
  const std::size_t words = round_up((block.length + plan.per_word - 1) / plan.per_word, width);
  const std::size_t lines = round_up(block.lines, step);
  const std::size_t runs = along ? lines : words, count = along ? words : lines;
  const std::ptrdiff_t stride =
      along ? block.factor.line_stride : block.factor.depth_stride * std::ptrdiff_t(plan.per_word);
  const auto fetch = [&](const Word* at) NARROWFLOAT_BODY {
    prefetch(at, width * stride);
    return load<U32>(at);
  };
  if (along == by_line) {
    // A run that is read straight after it was decoded has to wait for the stores.
    constexpr std::size_t together = 4;
    for (std::size_t first = 0; first < runs; first += together) {
      const Word* from[together];
      for (std::size_t r = 0; r < together; ++r)
        from[r] = words_at(block, plan, first + r, count, space.stage[r]);
      for (std::size_t r = 0, run = first; r < together; ++r, ++run) {
        for (std::size_t i = 0; i < count; i += width)
          put(along ? run : i, along ? i : run, fetch(from[r] + i));
      }
    }
    return;
  }
  for (std::size_t run = 0; run < runs; run += width) {
    const Word* from[width];
    for (std::size_t r = 0; r < width; ++r)
      from[r] = words_at(block, plan, run + r, count, space.stage[r]);
    for (std::size_t i = 0; i < count; i += width) {
      U32 square[width];
      NARROWFLOAT_UNROLL
      for (std::size_t r = 0; r < width; ++r) square[r] = fetch(from[r] + i);
      transpose(square);
      NARROWFLOAT_UNROLL
      for (std::size_t r = 0; r < width; ++r)
        put(along ? run : i + r, along ? i + r : run, square[r]);
    }
  }
}

template <class Arithmetic, std::size_t rows, std::size_t vectors>
void multiply_panels(const Word* left, const Word* right, std::size_t words, float* sums,
                     bool first) {
  F32 totals[rows][vectors];
  NARROWFLOAT_UNROLL
  for (std::size_t k = 0; k < rows * vectors; ++k) {
    totals[k / vectors][k % vectors] = F32{};
    __builtin_prefetch(sums + k / vectors * stage_pitch + k % vectors * width, 1);
  }
#pragma GCC unroll 2
  for (std::size_t p = 0; p < words; ++p) {
    U32 b[vectors];
    NARROWFLOAT_UNROLL
    for (std::size_t v = 0; v < vectors; ++v)
      b[v] = load<U32>(right + p * panel_columns + v * width);
    NARROWFLOAT_UNROLL
    for (std::size_t m = 0; m < rows; ++m) {
      const U32 a = splat<U32>(left[m * left_pitch + p]);
      NARROWFLOAT_UNROLL
      for (std::size_t v = 0; v < vectors; ++v)
        totals[m][v] = Arithmetic::add(a, b[v], totals[m][v]);
    }
  }
  NARROWFLOAT_UNROLL
  for (std::size_t k = 0; k < rows * vectors; ++k) {
    float* at = sums + k / vectors * stage_pitch + k % vectors * width;
    const F32 total = totals[k / vectors][k % vectors];
    store(at, first ? total : total + load<F32>(at));
  }
}

using PanelKernel = void (*)(const Word*, const Word*, std::size_t, float*, bool);

// Edges are rounded up to two rows and to two vectors, which the packing has filled with zeros.
template <class Arithmetic>
PanelKernel panel_kernel(std::size_t rows, std::size_t columns) {
  return [=]<std::size_t... i>(std::index_sequence<i...>) {
    static constexpr PanelKernel kernels[][2] = {
        {multiply_panels<Arithmetic, 2 * i + 2, 2>,
         multiply_panels<Arithmetic, 2 * i + 2, panel_vectors>}...};
    return kernels[(rows - 1) / 2][columns > step];
  }(std::make_index_sequence<panel_rows / 2>{});
}

PanelKernel panel_kernel(const Plan& plan, int left_exponent, int right_exponent, std::size_t rows,
                         std::size_t columns) {
  if constexpr (has_pair_instruction) {
    if (plan.per_word == 2) {
      return left_exponent + right_exponent >= exponents_needed
                 ? panel_kernel<Pairs>(rows, columns)
                 : panel_kernel<TinyPairs>(rows, columns);
    }
  }
  return panel_kernel<Singles>(rows, columns);
}

}  // namespace

std::size_t most_packed_columns(const Matmul& product) {
  return std::min(most_columns, block_words / Plan(product).words / 64 * 64);
}

Flags multiply_packed(const Matmul& product, Tile tile, void* workspace) {
  Workspace& space = *static_cast<Workspace*>(workspace);
  const Plan plan(product);
  const std::size_t depth_step = plan.words * plan.per_word,
                    panel_words = plan.words * panel_columns;
  const std::size_t panels = (tile.columns + panel_columns - 1) / panel_columns;
  const bool one_pass = product.depth <= depth_step;
  Flags flags = 0;
  for (std::size_t depth = 0; depth == 0 || depth < product.depth; depth += depth_step) {
    if (depth != 0) product.checkpoint();
    const std::size_t length = std::min(depth_step, product.depth - depth);
    const std::size_t words = (length + plan.per_word - 1) / plan.per_word;
    pack({product.right, tile.column, tile.columns, depth, length}, plan, false, space,
         [&](std::size_t line, std::size_t word, U32 vector) NARROWFLOAT_BODY {
           store(space.right + line / panel_columns * panel_words + word * panel_columns +
                     line % panel_columns,
                 vector);
         });
    int right_exponents[most_columns / panel_columns] = {};
    for (std::size_t q = 0; plan.per_word == 2 && q < panels; ++q) {
      const std::size_t filled =
          std::min(panel_columns, round_up(tile.columns - q * panel_columns, step));
      right_exponents[q] =
          lowest_exponent(space.right + q * panel_words, filled, words, panel_columns);
    }

    for (std::size_t strip = 0; strip < tile.rows; strip += strip_rows) {
      const std::size_t rows = std::min(strip_rows, tile.rows - strip);
      pack({product.left, tile.row + strip, rows, depth, length}, plan, true, space,
           [&](std::size_t line, std::size_t word, U32 vector)
               NARROWFLOAT_BODY { store(&space.left[line][word], vector); });
      float* const sums = space.sums + (one_pass ? 0 : strip * stage_pitch);
      for (std::size_t i = 0; i < rows; i += panel_rows) {
        const std::size_t height = std::min(panel_rows, rows - i);
        const int left_exponent =
            plan.per_word == 2 ? lowest_exponent(space.left[i], words, height, left_pitch) : 0;
        for (std::size_t q = 0; q < panels; ++q) {
          const PanelKernel kernel = panel_kernel(plan, left_exponent, right_exponents[q], height,
                                                  tile.columns - q * panel_columns);
          kernel(space.left[i], space.right + q * panel_words, words,
                 sums + i * stage_pitch + q * panel_columns, depth == 0);
        }
      }
      if (depth + depth_step >= product.depth) {
        flags |= write_sums(product, {tile.row + strip, rows, tile.column, tile.columns}, sums,
                            stage_pitch);
      }
    }
  }
  return flags;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
