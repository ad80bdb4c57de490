// Large products. A block of each factor is decoded into words laid out for the innermost loop,
// where a word is one float32 or, if the processor multiplies those, two bfloat16 of adjacent
// depth.
//
//   left:   [line][word]                     a word is broadcast to all lanes
//   right:  [panel][word][line in panel]     a panel is as wide as the sums that fit in registers
#include "kernels/matmul/in_order.hpp"
#include "kernels/matmul/multiply_add.hpp"
#include "simd/panel_shape.hpp"
#include "simd/square.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

using Word = std::uint32_t;

constexpr std::size_t width = lanes<Word>;
constexpr std::size_t panel_rows = panel_shape.rows, panel_vectors = panel_shape.vectors,
                      panel_columns = panel_vectors * width;
constexpr std::size_t most_rows = MatmulKernels::most_rows, rows_written_together = 24;
static_assert(panel_rows % 2 == 0 && rows_written_together % panel_rows == 0);
static_assert(MatmulKernels::row_grain % rows_written_together == 0);
static_assert(panel_vectors % 2 == 0 && MatmulKernels::column_grain % panel_columns == 0);
constexpr std::size_t most_words = panel_shape.depth_words;
constexpr std::size_t block_words = panel_shape.block_words, most_columns = 512;  // of a block
constexpr std::size_t left_pitch = most_words + 16, stage_pitch = most_columns + 16;

static_assert(most_rows <= most_columns && most_rows % step == 0);

struct Workspace {
  Word right[block_words];
  Word left[most_rows][left_pitch];
  Word stage[width][stage_pitch];
  float sums[most_rows * MatmulKernels::most_columns];  // [block][row][column in block]
  int left_exponents[most_rows / panel_rows], right_exponents[most_columns / panel_columns];
};
static_assert(sizeof(Workspace) <= MatmulKernels::workspace_bytes);

// How the right factor is cut into blocks. It depends on the product alone, never on the tile.
struct Plan {
  std::size_t per_word = 1, words, columns = most_columns;

  explicit Plan(const Matmul& product) {
    if (multiplies_pairs(product)) per_word = 2;
    const std::size_t all = std::max<std::size_t>(words_in(product.depth), 1);
    const std::size_t blocks = divide_up(all, most_words);
    words = round_up(divide_up(all, blocks), 32);
    // A narrow block leaves room in the cache for the next. But where memory runs across the lines,
    // it would be read in short pieces.
    const std::size_t room = product.right.runs_along_depth() ? block_words / 4 : block_words;
    while (columns * words > room && columns > MatmulKernels::column_grain) columns /= 2;
  }

  std::size_t words_in(std::size_t length) const { return divide_up(length, per_word); }
  Element element() const { return per_word == 2 ? Element(bfloat16) : Element::float32; }
};

struct Block {
  const Factor& factor;
  std::size_t line, lines, depth, length;
};

// `n` is `step` or more, and the padding is shorter than `step`.
template <class Decode>
void decode_padded(const char* from, float* to, std::size_t n, std::size_t padded) {
  const auto* const codes = reinterpret_cast<const std::uint16_t*>(from);
  store(to + padded - step, Floats{});
  for (std::size_t i = 0; i + step < n; i += step)
    prefetch(codes + i), store(to + i, Decode{}(codes + i));
  store(to + n - step, Decode{}(codes + n - step));
}

// Reads a block in runs, as they lie in the factor's memory: along a line, or across the lines.
class Reader {
 public:
  Reader(const Block& block, const Plan& plan)
      : along(block.factor.runs_along_depth()),
        interleaves(!along && plan.per_word == 2),
        words(round_up(plan.words_in(block.length), width)),
        lines(round_up(block.lines, step)),
        block_(block),
        element_(plan.element()),
        runs_(along ? block.lines : block.length),
        length_(along ? block.length : block.lines),
        padded_(along ? words * plan.per_word : lines),
        stride_(along ? block.factor.line_stride : block.factor.depth_stride),
        is_contiguous_(!block.factor.blocks &&
                       (along ? block.factor.depth_stride : block.factor.line_stride) ==
                           static_cast<std::ptrdiff_t>(block.factor.element.size())),
        in_place_(is_contiguous_ && length_ == padded_ &&
                  same_codes(block.factor.element, element_)) {
    if (!is_contiguous_ || plan.per_word != 1 || length_ < step) return;
    with_decoder(block.factor.element,
                 [&]<class Decode>(Decode) { decode_ = decode_padded<Decode>; });
  }

  // The words of one line, or one word of each line. Beyond the block they are zero.
  NARROWFLOAT_INLINE const Word* words_at(std::size_t index, Word* buffer) const {
    if (!interleaves) return static_cast<const Word*>(run(index, buffer));
    std::uint16_t spaces[2][most_columns];
    const auto* even = static_cast<const std::uint16_t*>(run(2 * index, spaces[0]));
    const auto* odd = static_cast<const std::uint16_t*>(run(2 * index + 1, spaces[1]));
    for (std::size_t i = 0, n = lines; i < n; i += step)
      store(buffer + i, interleave(fetch<U16>(even + i), fetch<U16>(odd + i)));
    return buffer;
  }

  template <class V>
  NARROWFLOAT_INLINE V fetch(const void* at) const {
    prefetch(at, static_cast<std::ptrdiff_t>(width) * stride_);
    return load<V>(at);
  }

  const bool along, interleaves;
  const std::size_t words, lines;  // with their padding

 private:
  NARROWFLOAT_INLINE const void* run(std::size_t at, void* space) const {
    const std::size_t line = block_.line + (along ? at : 0),
                      depth = block_.depth + (along ? 0 : at);
    if (at >= runs_) return std::memset(space, 0, padded_ * element_.size());
    if (in_place_) return address_of(block_.factor, line, depth);
    if (decode_) {
      decode_(address_of(block_.factor, line, depth), static_cast<float*>(space), length_, padded_);
    } else {
      read_run(block_.factor, line, depth, along, length_, element_, space, padded_);
    }
    return space;
  }

  const Block block_;
  const Element element_;
  const std::size_t runs_, length_, padded_;
  const std::ptrdiff_t stride_;
  const bool is_contiguous_, in_place_;
  void (*decode_)(const char*, float*, std::size_t, std::size_t) = nullptr;
};

// Packs a block of the left factor or of the right, and notes each panel's lowest exponent.
template <bool is_left>
void pack(const Block& block, const Plan& plan, Workspace& space) {
  constexpr std::size_t panel_lines = is_left ? panel_rows : panel_columns;
  const Reader reader(block, plan);
  const bool along = reader.along;
  const std::size_t runs = along ? reader.lines : reader.words,
                    count = along ? reader.words : reader.lines,
                    panel_words = plan.words * panel_lines;
  Smallest smallest[(is_left ? most_rows : most_columns) / panel_lines];
  // A vector holds successive words of a left line, or one word of successive right lines.
  const auto put = [&](std::size_t line, std::size_t word, U32 vector, Smallest& seen)
                       NARROWFLOAT_BODY {
                         store(is_left ? &space.left[line][word]
                                       : space.right + line / panel_lines * panel_words +
                                             word * panel_lines + line % panel_lines,
                               vector);
                         if (has_pair_instruction) seen.see(as<U16>(vector));
                       };
  // A run that is read straight after it was decoded has to wait for the stores.
  const std::size_t together = along == is_left ? 4 : width;
  for (std::size_t first = 0; first < runs; first += together) {
    const Word* from[width];
    for (std::size_t r = 0; r < together; ++r) from[r] = reader.words_at(first + r, space.stage[r]);
    if (along == is_left) {
      for (std::size_t r = 0, run = first; r < together; ++r, ++run) {
        Smallest seen = smallest[is_left ? run / panel_lines : 0];  // a copy stays in a register
        for (std::size_t i = 0; i < count; i += width) {
          const U32 vector = reader.fetch<U32>(from[r] + i);
          is_left ? put(run, i, vector, seen) : put(i, run, vector, smallest[i / panel_lines]);
        }
        if (is_left) smallest[run / panel_lines] = seen;
      }
      continue;
    }
    for (std::size_t i = 0; i < count; i += width) {
      U32 square[width];
      NARROWFLOAT_UNROLL
      for (std::size_t r = 0; r < width; ++r) square[r] = reader.fetch<U32>(from[r] + i);
      transpose(square);
      NARROWFLOAT_UNROLL
      for (std::size_t r = 0; r < width; ++r) {
        const std::size_t line = is_left ? i + r : first;
        put(line, is_left ? first : i + r, square[r], smallest[line / panel_lines]);
      }
    }
  }
  for (std::size_t i = 0; i * panel_lines < block.lines; ++i)
    (is_left ? space.left_exponents : space.right_exponents)[i] = smallest[i].exponent();
}

// Memory that the next block will need. Asked for slowly, between the multiplications, it is free.
struct Wanted {
  const void* first;
  std::ptrdiff_t stride;
};

template <class Arithmetic, std::size_t rows, std::size_t vectors>
void multiply_panels(const Word* left, const Word* right, std::size_t words, float* sums,
                     std::size_t pitch, bool first, Wanted wanted) {
  F32 totals[rows][vectors];
  NARROWFLOAT_UNROLL
  for (std::size_t k = 0; k < rows * vectors; ++k) {
    totals[k / vectors][k % vectors] = F32{};
    __builtin_prefetch(sums + k / vectors * pitch + k % vectors * width, 1);
  }
#pragma GCC unroll 2
  for (std::size_t p = 0; p < words; ++p) {
    prefetch(wanted.first, static_cast<std::ptrdiff_t>(p / 4) * wanted.stride);
    U32 b[vectors];
    NARROWFLOAT_UNROLL
    for (std::size_t v = 0; v < vectors; ++v)
      b[v] = load<U32>(right + p * panel_columns + v * width);
    NARROWFLOAT_UNROLL
    for (std::size_t m = 0; m < rows; ++m) {
      // NEON's multiply-add broadcasts an operand for free, if the compiler sees it as a float.
      const Word word = left[m * left_pitch + p];
      const U32 a = Arithmetic::per_word == 1 ? as<U32>(splat<F32>(std::bit_cast<float>(word)))
                                              : splat<U32>(word);
      NARROWFLOAT_UNROLL
      for (std::size_t v = 0; v < vectors; ++v)
        totals[m][v] = Arithmetic::add(a, b[v], totals[m][v]);
    }
  }
  NARROWFLOAT_UNROLL
  for (std::size_t k = 0; k < rows * vectors; ++k) {
    float* at = sums + k / vectors * pitch + k % vectors * width;
    const F32 total = totals[k / vectors][k % vectors];
    store(at, first ? total : total + load<F32>(at));
  }
}

using PanelKernel = void (*)(const Word*, const Word*, std::size_t, float*, std::size_t, bool,
                             Wanted);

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

// The `index`th cache line of each of the block's lines, if it has such and they can be asked for.
Wanted slice_of(const Block& block, std::size_t index, const void* otherwise) {
  const Factor& factor = block.factor;
  const std::size_t size = factor.element.size(), offset = 64 * index;
  if (factor.blocks || factor.depth_stride != static_cast<std::ptrdiff_t>(size) ||
      offset > block.length * size)
    return {otherwise, 0};
  return {address_of(factor, block.line, block.depth) + offset, factor.line_stride};
}

}  // namespace

Flags multiply_packed(const Matmul& product, Tile tile, void* workspace) {
  Workspace& space = *static_cast<Workspace*>(workspace);
  const Plan plan(product);
  const std::size_t depth_step = plan.words * plan.per_word, pitch = plan.columns;
  const auto right_block = [&](std::size_t column, std::size_t depth) {
    return Block{product.right, tile.column + column, std::min(plan.columns, tile.columns - column),
                 depth, std::min(depth_step, product.depth - depth)};
  };
  Flags flags = 0;
  for (std::size_t depth = 0; depth == 0 || depth < product.depth; depth += depth_step) {
    if (depth != 0) product.checkpoint();
    const std::size_t length = std::min(depth_step, product.depth - depth);
    const bool is_last = depth + length == product.depth;
    pack<true>({product.left, tile.row, tile.rows, depth, length}, plan, space);
    for (std::size_t j = 0; j < tile.columns; j += plan.columns) {
      const Block block = right_block(j, depth);
      pack<false>(block, plan, space);
      // How many of the block's columns are needed in the tile's first `rows` rows.
      const auto columns_for = [&](std::size_t rows) {
        if (!product.lower_triangle_only) return block.lines;
        const std::size_t end = std::max(tile.row + rows, block.line);
        return std::min(block.lines, round_up(end - block.line, step));
      };
      const Block next = j + plan.columns < tile.columns ? right_block(j + plan.columns, depth)
                                                         : right_block(0, depth + length);
      std::size_t calls = 0;
      for (std::size_t strip = 0; strip < tile.rows; strip += rows_written_together) {
        const std::size_t rows = std::min(rows_written_together, tile.rows - strip);
        const std::size_t columns = columns_for(strip + rows);
        float* const sums =
            space.sums + (depth == 0 && is_last ? 0 : j * most_rows + strip * pitch);
        for (std::size_t i = 0; i < rows; i += panel_rows) {
          const std::size_t needed = columns_for(strip + i + panel_rows);
          for (std::size_t q = 0, first = 0; first < columns; ++q, first += panel_columns) {
            const PanelKernel kernel = panel_kernel(
                plan, space.left_exponents[(strip + i) / panel_rows], space.right_exponents[q],
                std::min(panel_rows, rows - i), columns - first);
            // A panel that is not needed sums no terms. Its zeros raise no flag when written.
            kernel(space.left[strip + i], space.right + first * plan.words,
                   first < needed ? plan.words_in(length) : 0, sums + i * pitch + first, pitch,
                   depth == 0, slice_of(next, calls++, sums));
          }
        }
        if (is_last && columns != 0)
          flags |= write_sums(product, {tile.row + strip, rows, block.line, columns}, sums, pitch);
      }
    }
  }
  return flags;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
