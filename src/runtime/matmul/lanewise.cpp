#include "runtime/matmul/lanewise.hpp"

#include <algorithm>
#include <atomic>

#include "kernels/cast/transpose.hpp"
#include "kernels/matmul/dot.hpp"
#include "kernels/matmul/lanewise.hpp"
#include "runtime/cast/convert.hpp"
#include "runtime/processor/dispatch.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::runtime {
namespace {

using Size = std::size_t;

constexpr Size grain = LanewiseKernels::grain, most_thin = 8;

Size padded(Size n) { return (n + grain - 1) / grain * grain; }
std::ptrdiff_t as_signed(Size n) { return static_cast<std::ptrdiff_t>(n); }

Operand floats(float* values) {
  return {reinterpret_cast<char*>(values), sizeof(float), Element::float32};
}

// The element at `depth` in each line of the factor, from `line` on.
Operand across(const Factor& factor, Size line, Size depth) {
  return {const_cast<char*>(factor.data) + as_signed(line) * factor.line_stride +
              as_signed(depth) * factor.depth_stride,
          factor.line_stride, factor.element};
}

std::optional<Flags> write_if_finite(float* sums, const Operand& out, Size n) {
  if (!kernels<LanewiseKernels>().are_finite(sums, n)) return std::nullopt;
  return convert(floats(sums), out, n);
}

// Shares `body(first, count)` among threads, for `n` results that each sum `terms` terms.
template <class Body>
std::optional<Flags> for_each_block(Size n, Size block, Size terms, Body body) {
  std::atomic<bool> failed = false;
  const double nanoseconds = static_cast<double>(n) * (0.1 + 0.03 * static_cast<double>(terms));
  const Flags flags =
      parallel_for((n + block - 1) / block, threads_worth(nanoseconds), [&](Size i) {
        const auto done = failed ? std::nullopt : body(i * block, std::min(block, n - i * block));
        if (!done) failed = true;
        return done.value_or(0);
      });
  return failed ? std::nullopt : std::optional(flags);
}

}  // namespace

std::optional<Flags> correlate(const Correlation& job) {
  constexpr Size block = 1024;
  return for_each_block(job.out_count, block, job.weight_count, [&](Size first, Size count) {
    alignas(64) float sums[block], weights[block], window[2 * block];
    std::fill_n(sums, padded(count), 0.0f);
    // Positions include `before` zeros ahead of the values. Weights that meet no value are skipped.
    const Size end = job.before + job.value_count;
    const Size last_weight = std::min(job.weight_count, end - first);
    for (Size p = job.before - std::min(job.before, first + count - 1); p < last_weight;
         p += block) {
      checkpoint();
      const Size terms = std::min(block, last_weight - p), start = first + p;
      const Size stop = start + padded(count) + terms - 1;
      const Size low = std::max(start, job.before), high = std::min(stop, end);
      if (low != start || high != stop) std::fill_n(window, stop - start, 0.0f);
      convert(job.values.from(low - job.before), floats(window + (low - start)), high - low);
      convert(job.weights.from(p), floats(weights), terms);
      kernels<LanewiseKernels>().add_weighted(window, 1, weights, terms, sums, count);
    }
    return write_if_finite(sums, job.out.from(first), count);
  });
}

std::optional<Flags> multiply_lines(const Factor& a, const Factor& b, Size lines, Size depth,
                                    const Operand& out) {
  constexpr Size block = 1024;
  return for_each_block(lines, block, 3 * depth, [&](Size first, Size count) {
    alignas(64) float sums[block] = {}, x[block], y[block];
    const auto add_in_place = [&](Size p) {
      const auto from = [&](Factor factor) {
        return factor.data = across(factor, first, p).data, factor;
      };
      return kernels<LanewiseKernels>().add_line_products(from(a), from(b), count,
                                                          std::min(block, depth - p), sums);
    };
    if (add_in_place(0)) {
      for (Size p = block; p < depth; p += block) checkpoint(), add_in_place(p);
      return write_if_finite(sums, out.from(first), count);
    }
    // If consecutive steps along the depth are adjacent in memory, several are read in one call.
    const auto runs_on = [&](const Factor& factor) {
      return factor.depth_stride == as_signed(count) * factor.line_stride;
    };
    const Size together = runs_on(a) && runs_on(b) ? block / count : 1;
    for (Size p = 0; p < depth; p += together) {
      if (p % block < together) checkpoint();
      const Size n = std::min(together, depth - p) * count;
      convert(across(a, first, p), floats(x), n);
      convert(across(b, first, p), floats(y), n);
      kernels<LanewiseKernels>().add_products(x, y, sums, n);
    }
    for (Size k = 1; k < std::min(together, depth); ++k) {
      for (Size j = 0; j < count; ++j) sums[j] += sums[k * count + j];
    }
    return write_if_finite(sums, out.from(first), count);
  });
}

std::optional<Flags> dot_short_lines(const Factor& a, const Factor& b, Size lines, Size depth,
                                     const Operand& out) {
  constexpr Size block = 256, longest = 4096;
  if (depth < most_thin || depth > longest || a.blocks || b.blocks || !a.runs_along_depth() ||
      !b.runs_along_depth())
    return std::nullopt;
  const auto dot_lines = kernels<DotKernels>().dot_lines;
  const auto dot_decoded = [&](Size first, Size count, float* sums) {
    alignas(64) float stages[2][longest];
    const Size band = longest / depth;
    for (Size done = 0; done < count; done += band) {
      const Size n = std::min(band, count - done);
      const auto decode = [&](const Factor& factor, float* stage) {
        const Operand to = floats(stage);
        const std::ptrdiff_t pitch = as_signed(depth) * to.stride;
        convert_rows({across(factor, first + done, 0).data, factor.depth_stride, factor.element},
                     factor.line_stride, to, pitch, n, depth);
        return Factor{to.data, pitch, to.stride, to.element};
      };
      dot_lines(decode(a, stages[0]), decode(b, stages[1]), 0, n, depth, sums + done);
    }
  };
  return for_each_block(lines, block, depth, [&](Size first, Size count) {
    alignas(64) float sums[block];
    if (!dot_lines(a, b, first, count, depth, sums)) {
      if (depth < DotKernels::shortest_floats) return std::optional<Flags>();
      dot_decoded(first, count, sums);
    }
    return write_if_finite(sums, out.from(first), count);
  });
}

bool is_thin(const Matmul& product) {
  return product.rows >= 2 * grain && product.depth - 1 < most_thin &&
         product.columns - 1 < most_thin && !product.left.blocks && !product.right.blocks &&
         product.result.size() <= sizeof(float) &&
         (product.depth == 1 ||
          product.left.depth_stride == as_signed(product.left.element.size())) &&
         (product.columns == 1 || product.column_stride == as_signed(product.result.size()));
}

// Each block of rows is transposed so that its columns fill vectors. The sums are transposed back.
std::optional<Flags> multiply_thin(const Matmul& product) {
  constexpr Size block = 512;
  const Size depth = product.depth, columns = product.columns;
  const Size in_size = product.left.element.size(), out_size = product.result.size();
  const auto transpose = kernels<TransposeKernels>().transpose;
  float weights[most_thin][most_thin];
  for (Size j = 0; j < columns; ++j) {
    const Operand line{across(product.right, j, 0).data, product.right.depth_stride,
                       product.right.element};
    convert(line, floats(weights[j]), depth);
  }
  return for_each_block(product.rows, block, depth * columns, [&](Size first, Size count) {
    alignas(64) char codes[most_thin * block * sizeof(float)];
    alignas(64) float values[most_thin * block], sums[most_thin * block];
    const Size pitch = padded(count);
    if (pitch != count) std::fill_n(codes, depth * pitch * in_size, 0);
    transpose({across(product.left, first, 0).data, codes, product.left.line_stride,
               as_signed(pitch * in_size), as_signed(count), as_signed(depth)},
              in_size);
    convert({codes, as_signed(in_size), product.left.element}, floats(values), depth * pitch);
    std::fill_n(sums, columns * pitch, 0.0f);
    for (Size j = 0; j < columns; ++j) {
      kernels<LanewiseKernels>().add_weighted(values, pitch, weights[j], depth, sums + j * pitch,
                                              count);
      // The padding repeats a real sum, so that it raises no flag of its own.
      std::fill(sums + j * pitch + count, sums + (j + 1) * pitch, sums[j * pitch]);
    }
    const auto flags =
        write_if_finite(sums, {codes, as_signed(out_size), product.result}, columns * pitch);
    transpose(
        {codes, product.out + as_signed(first) * product.row_stride, as_signed(pitch * out_size),
         product.row_stride, as_signed(columns), as_signed(count)},
        out_size);
    return flags;
  });
}

}  // namespace narrowfloat::runtime
