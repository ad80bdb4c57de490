// Products of a few rows, the activations, with a matrix of weights that is read once, as it lies.
//
// Memory limits such a product, so weights are decoded in registers on their way to the
// multiplication. Only those that no source reads are staged: decoded into the workspace first.
#pragma once

#include "kernels/matmul/few_rows_scaled_loops.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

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

// Puts the values of each row in an order, or with `undo` takes them back from it.
template <auto order, bool undo = false>
void rearrange_rows(float* values, std::size_t rows, std::size_t length) {
  constexpr std::size_t span = order.size();
  static constexpr auto from = !undo ? order : order_of<span>([](std::size_t element) {
    return std::find(order.begin(), order.end(), element) - order.begin();
  });
  for (std::size_t m = 0; span > width && m < rows; ++m) {
    for (float *at = values + m * pitch, *end = at + length; at < end; at += span) {
      if constexpr (span == step) {
        [at, x = load_pair<F32>(at)]<std::size_t... i>(std::index_sequence<i...>) NARROWFLOAT_BODY {
          store(at, Floats{__builtin_shufflevector(x.low, x.high, from[i]...),
                           __builtin_shufflevector(x.low, x.high, from[width + i]...)});
        }(std::make_index_sequence<width>{});
      } else {
        const auto before = load<std::array<float, span>>(at);
        _Pragma("GCC unroll 64") for (std::size_t i = 0; i < span; ++i) at[i] = before[from[i]];
      }
    }
  }
}

inline void scale_rows(float* values, std::size_t rows, std::size_t length, float factor) {
  for (std::size_t m = 0; m < rows; ++m) {
    for (float *at = values + m * pitch, *end = at + length; at < end; at += width)
      store(at, load<F32>(at) * factor);
  }
}

// Adds up one tile of the product, in passes that each take a part of the depth.
template <class Arithmetic, class Source>
class Accumulator {
 public:
  // The workspace has three parts: the sums, which start as zeros, the activations and the stage.
  Accumulator(const Source& source, bool staged, const Matmul& product, Tile tile, float* workspace,
              Runs<Source>& runs)
      : source_(source),
        staged_(staged),
        product_(product),
        weights_(product.right),
        tile_(tile),
        along_depth_(weights_.runs_along_depth()),
        group_(along_depth_ ? 4 : Runs<Source>::most),
        sums_(workspace),
        activations_(sums_ + MatmulKernels::few_rows * pitch),
        stage_(activations_ + MatmulKernels::few_rows * pitch),
        runs_(runs) {
    runs_.ahead = static_cast<std::ptrdiff_t>(group_) *
                  (along_depth_ ? weights_.line_stride : weights_.depth_stride);
    // Short runs are over sooner than memory can deliver the next.
    constexpr std::ptrdiff_t least_ahead = 8192;
    if (along_depth_ && runs_.ahead > 0) runs_.ahead *= (least_ahead - 1) / runs_.ahead + 1;
  }

  void add_all() {
    const std::size_t depth_step = depth_of_a_pass();
    for (std::size_t depth = 0; depth < product_.depth; depth += depth_step) {
      if (depth != 0) product_.checkpoint();
      const std::size_t length = std::min(depth_step, product_.depth - depth);
      read_activations(depth, length);
      if (along_depth_) {
        add_along_depth(depth, length);
      } else if constexpr (Source::bits != 0) {
        add_across_lines(depth, length);
      }
    }
    // The sums took the order of the weights.
    if (!paired && !along_depth_)
      rearrange_rows<Source::order, true>(sums_, tile_.rows, tile_.columns);
    if (defers_scales<Source>) scale_rows(sums_, tile_.rows, tile_.columns, 1 / magnification);
  }

 private:
  static constexpr bool paired = Arithmetic::per_word == 2;
  // What activations and staged weights are decoded to.
  static constexpr Element decoded = paired ? Element(bfloat16) : Element::float32;

  // Passes are as long as they can be. Long runs of weights gain more than activations that stay in
  // the first-level cache.
  std::size_t depth_of_a_pass() const {
    const std::size_t passes = divide_up(product_.depth, most_depth);
    return round_up(divide_up(product_.depth, passes), weights_.blocks ? 256 : 64);
  }

  void read_activations(std::size_t depth, std::size_t length) {
    const std::size_t padded = round_up(length, chunk<Source>);
    for (std::size_t m = 0; m < tile_.rows; ++m)
      read_run(product_.left, tile_.row + m, depth, true, length, decoded, activations_ + m * pitch,
               padded);
    if (paired)
      runs_.least_exponent =
          exponents_needed - lowest_exponent(activations_, padded / 2, tile_.rows, pitch);
    if constexpr (has_offsets<Source>) sum_groups_of_activations(padded);
    // Each activation must be in the same lane as its weight.
    if (!paired && along_depth_) rearrange_rows<Source::order>(activations_, tile_.rows, padded);
    if constexpr (defers_scales<Source>)
      scale_rows(activations_, tile_.rows, padded, magnification / source_.gain);
    if constexpr (has_offsets<Source>) {
      for (std::size_t m = 0; m < tile_.rows; ++m) {
        for (std::size_t i = 0; i < padded; i += width) {
          float* const at = activations_ + m * pitch + i;
          store(at, load<F32>(at) * shortfall(i / width));
        }
      }
    }
  }

  // Into the stage, which a source with offsets does not use.
  void sum_groups_of_activations(std::size_t length) {
    for (std::size_t m = 0; m < tile_.rows; ++m) {
      float* const sums = stage_ + m * pitch;
      std::fill_n(sums + length / 16, Source::span / 16, 0.0f);
      for (std::size_t i = 0; i < length; i += 16) {
        F32 total = load<F32>(activations_ + m * pitch + i);
        for (std::size_t j = width; j < 16; j += width)
          total += load<F32>(activations_ + m * pitch + i + j);
        sums[i / 16] = magnification * fold_lanes(total, [](auto a, auto b) { return a + b; });
      }
    }
  }

  // Takes the tile's columns, a group at a time.
  void add_along_depth(std::size_t depth, std::size_t length) {
    for (std::size_t j = 0; j < tile_.columns; j += group_) {
      const std::size_t count = std::min(group_, tile_.columns - j);
      if (j == 0 || count < group_ || !step_to_next_lines(tile_.column + j, length))
        take_runs(tile_.column + j, depth, count, length);
      for_row_groups<least_runs_at_once<Arithmetic, Source>>(
          tile_.rows, [&](std::size_t m, auto rows) {
            const float* const x = activations_ + m * pitch;
            if constexpr (defers_scales<Source>) {
              dot_scaled_runs<Source, rows>(source_, runs_, x, sums_ + m * pitch + j);
            } else {
              dot_runs<Arithmetic, Source, rows>(source_, runs_, x, sums_ + m * pitch + j);
            }
          });
    }
  }

  // Takes the steps of the depth, a group at a time.
  void add_across_lines(std::size_t depth, std::size_t length) {
    for (std::size_t p = 0; p < length; p += group_) {
      const std::size_t count = std::min(group_, length - p);
      take_runs(tile_.column, depth + p, count, tile_.columns);
      for_row_groups<std::min(Source::vectors, 4)>(tile_.rows, [&](std::size_t m, auto rows) {
        const float* const x = activations_ + m * pitch + p / Arithmetic::per_word;
        if constexpr (defers_scales<Source>) {
          add_scaled_runs<Source, rows>(source_, runs_, count, x, sums_ + m * pitch);
        } else {
          add_runs<Arithmetic, Source, rows>(source_, runs_, count, x, sums_ + m * pitch);
        }
      });
    }
  }

  // Moves `runs_` on by four lines, if no scale has to be decoded for that.
  NARROWFLOAT_INLINE bool step_to_next_lines(std::size_t line, std::size_t length) {
    if (staged_ || !Source::can_move_on(runs_.rows[0], weights_, line)) return false;
    NARROWFLOAT_UNROLL
    for (std::size_t r = 0; r < 4; ++r) Source::move_on(runs_.rows[r], weights_, 4, length);
    if (runs_.has_ends) runs_.copy_ends(4, length);
    return true;
  }

  // Points `runs_` at `count` neighbouring runs of `length` weights, the first at (line, depth).
  void take_runs(std::size_t line, std::size_t depth, std::size_t count, std::size_t length) {
    for (std::size_t r = 0; r < count; ++r) {
      const std::size_t at_line = along_depth_ ? line + r : line;
      const std::size_t at_depth = along_depth_ ? depth : depth + r;
      if (staged_) {
        const void* run = view_run(weights_, at_line, at_depth, along_depth_, length, decoded,
                                   stage_ + r * pitch);
        runs_.rows[r].codes = static_cast<const char*>(run);
      } else {
        runs_.rows[r] = Source::run_at(weights_, at_line, at_depth, length, runs_.room[r]);
      }
    }
    if (along_depth_) {
      // The sums of lines that do not exist are never read.
      std::fill(runs_.rows + count, runs_.rows + group_, runs_.rows[0]);
    } else if (count < group_) {
      // Runs that do not exist read as zeros, which every format multiplied in pairs has.
      void* const zeros = std::memset(stage_ + count * pitch, 0, length * Source::bits / 8 + 1);
      auto missing = runs_.rows[0];
      missing.codes = static_cast<char*>(zeros);
      std::fill(runs_.rows + count, runs_.rows + group_, missing);
    }
    runs_.copy_ends(group_, length);
  }

  const Source& source_;
  const bool staged_;
  const Matmul& product_;
  const Factor& weights_;
  const Tile tile_;
  const bool along_depth_;
  const std::size_t group_;  // the number of runs that are read side by side
  float *const sums_, *const activations_, *const stage_;
  Runs<Source>& runs_;
};

template <class Arithmetic, class Source>
void accumulate(const Source& source, bool staged, const Matmul& product, Tile tile, float* sums) {
  // `runs` points into itself. As a member it would keep all the others out of registers.
  Runs<Source> runs;
  Accumulator<Arithmetic, Source>(source, staged, product, tile, sums, runs).add_all();
}

// The body of a `dot_rows`.
template <class Source>
bool multiply_with(const Source& source, const Matmul& product, Tile tile, float* workspace) {
  return accumulate<Singles>(source, false, product, tile, workspace), true;
}

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET
