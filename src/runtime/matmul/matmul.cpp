#include "runtime/matmul/matmul.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/matmul/lanewise.hpp"
#include "runtime/matmul/symmetric.hpp"
#include "runtime/processor/dispatch.hpp"
#include "runtime/threads/per_thread.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::runtime {
namespace {

using Limits = MatmulKernels;

// Each thread reuses one buffer, since fresh pages cost more than a small product. A Workspace owns
// the buffer while in use, because a signal handler may start a product in the middle of another.
class Workspace {
 public:
  Workspace() : memory_(spare() ? std::move(spare()) : std::make_unique_for_overwrite<Memory>()) {}
  ~Workspace() { spare() = std::move(memory_); }

  void* bytes() const { return memory_->bytes; }

 private:
  struct alignas(64) Memory {
    char bytes[Limits::workspace_bytes];
  };

  static std::unique_ptr<Memory>& spare() { return per_thread<std::unique_ptr<Memory>>(); }

  std::unique_ptr<Memory> memory_;
};

// The kernels want a factor with few lines on the left, and otherwise a row-contiguous result.
bool is_better_transposed(const Matmul& product) {
  if (std::min(product.rows, product.columns) <= Limits::few_rows)
    return product.columns < product.rows;
  // With a long sum, filling the vectors' lanes matters more than writing the result in order.
  const auto padded = [](std::size_t lines, std::size_t across) {
    return lines * divide_up(across, 32);
  };
  const std::size_t as_is = padded(product.rows, product.columns),
                    turned = padded(product.columns, product.rows);
  if (product.depth >= 512 && 8 * std::min(as_is, turned) < 7 * std::max(as_is, turned))
    return turned < as_is;
  return std::abs(product.row_stride) < std::abs(product.column_stride);
}

void transpose(Matmul& product, Batch& batch) {
  std::swap(product.left, product.right);
  std::swap(product.rows, product.columns);
  std::swap(product.row_stride, product.column_stride);
  std::swap(batch.left_stride, batch.right_stride);
}

double nanoseconds_for(const Matmul& product) {
  const auto rows = static_cast<double>(product.rows),
             columns = static_cast<double>(product.columns);
  return 100 +
         (0.015 * (rows + columns) + 0.004 * rows * columns) * static_cast<double>(product.depth);
}

bool is_dot_of_one_format(const Matmul& product) {
  return product.rows == 1 && product.columns == 1 && !product.left.blocks &&
         !product.right.blocks && product.left.element.codec &&
         product.left.element.codec == product.right.element.codec;
}

// The vectors are cut at fixed places, so that the number of threads does not change the result.
double dot(const Matmul& product, std::size_t threads) {
  constexpr std::size_t strided_piece = 4096;
  const Codec& codec = *product.left.element.codec;
  const bool contiguous =
      product.left.depth_stride == codec.bytes && product.right.depth_stride == codec.bytes;
  const std::size_t piece = contiguous ? 1 << 17 : strided_piece;
  const auto dot_piece = [&](std::size_t i) {
    const std::size_t n = std::min(piece, product.depth - i * piece);
    const auto run = [&](const Factor& factor, char* buffer) -> const char* {
      const char* first =
          factor.data + static_cast<std::ptrdiff_t>(i * piece) * factor.depth_stride;
      if (factor.depth_stride == codec.bytes) return first;
      kernels<CopyKernels>().gather(first, factor.depth_stride, buffer, n, codec.bytes);
      return buffer;
    };
    alignas(64) char buffers[2][2 * strided_piece];
    return kernels<MatmulKernels>().dot(codec, run(product.left, buffers[0]),
                                        run(product.right, buffers[1]), n);
  };
  if (product.depth <= piece) return product.depth == 0 ? 0 : dot_piece(0);
  std::vector<double> partials(divide_up(product.depth, piece));
  parallel_for(partials.size(), threads,
               [&](std::size_t i) { return partials[i] = dot_piece(i), Flags{0}; });
  return std::accumulate(partials.begin(), partials.end(), 0.0);
}

Flags multiply_one(Matmul product, std::size_t threads) {
  const MatmulKernels& run = kernels<MatmulKernels>();
  if (is_dot_of_one_format(product)) {
    // A sum that is not finite is done again by the general kernel, which works out its flags.
    const auto total = static_cast<float>(dot(product, threads));
    if (std::isfinite(total))
      return kernels<CastKernels>().convert({Element::float32, product.result}, &total, product.out,
                                            1, 0);
  }

  product.lower_triangle_only = is_worth_mirroring(product);
  // The tiles of a triangle differ in size, so the threads need more of them to finish together.
  const std::size_t shares = product.lower_triangle_only && threads > 1 ? 3 * threads : threads;
  // Every tile decodes its part of both factors, so cut no more than the threads need, and cut the
  // longer side.
  std::size_t down = divide_up(product.rows, Limits::most_rows);
  std::size_t across = divide_up(product.columns, Limits::most_columns);
  while (down * across % shares != 0 && down * across < 4 * threads) {
    ++(product.rows / down > std::max(product.columns / across, 2 * Limits::row_grain) ? down
                                                                                       : across);
  }
  const std::size_t row_units = divide_up(product.rows, Limits::row_grain);
  const std::size_t column_units = divide_up(product.columns, Limits::column_grain);
  down = std::min(down, row_units), across = std::min(across, column_units);
  const Flags flags = parallel_for(down * across, threads, [&](std::size_t task) {
    const auto row = [&](std::size_t i) {
      return std::min(product.rows, i * row_units / down * Limits::row_grain);
    };
    const auto column = [&](std::size_t j) {
      return std::min(product.columns, j * column_units / across * Limits::column_grain);
    };
    const std::size_t i = down - 1 - task / across, j = task % across;  // a triangle's widest first
    const std::size_t diagonal = divide_up(row(i + 1), Limits::column_grain) * Limits::column_grain;
    const std::size_t end =
        product.lower_triangle_only ? std::min(column(j + 1), diagonal) : column(j + 1);
    if (end <= column(j)) return Flags{0};
    return run.multiply(product, {row(i), row(i + 1) - row(i), column(j), end - column(j)},
                        Workspace().bytes());
  });
  if (product.lower_triangle_only) mirror_lower_triangle(product, threads);
  return flags;
}

constexpr std::size_t batch_lanes = 128, most_tiny_elements = 300;

// Multiplies a batch of tiny matrices, one product in each lane. Returns nullopt if a sum is not
// finite, so that the general kernel can work out its flags.
std::optional<Flags> multiply_batched(const Matmul& first, const Batch& batch, std::size_t count) {
  using Lanes = float[batch_lanes];
  const auto wide = [](Lanes& values) {
    return Operand{reinterpret_cast<char*>(values), sizeof(float), Element::float32};
  };
  const auto offset = [](std::size_t i, std::ptrdiff_t stride) {
    return static_cast<std::ptrdiff_t>(i) * stride;
  };
  const auto read = [&](const Factor& factor, std::size_t lines, std::ptrdiff_t stride, Lanes* to) {
    const std::size_t each = lines * first.depth;
    const auto size = static_cast<std::ptrdiff_t>(factor.element.size());
    const bool is_dense = factor.depth_stride == size && stride == offset(each, size) &&
                          (lines == 1 || factor.line_stride == offset(first.depth, size));
    // In a short batch, one cast and a transposition cost less than a cast for each matrix element.
    if (is_dense && count < batch_lanes / 2) {
      Lanes* const dense = to + each;
      convert({const_cast<char*>(factor.data), size, factor.element}, wide(*dense), each * count);
      const auto* const values = reinterpret_cast<const float*>(dense);
      for (std::size_t i = 0; i < each; ++i) {
        for (std::size_t k = 0; k < count; ++k) to[i][k] = values[k * each + i];
      }
      return;
    }
    for (std::size_t i = 0; i < each; ++i) {
      const char* at = factor.data + offset(i / first.depth, factor.line_stride) +
                       offset(i % first.depth, factor.depth_stride);
      convert({const_cast<char*>(at), stride, factor.element}, wide(to[i]), count);
    }
  };
  const Workspace workspace;
  auto* const left = static_cast<Lanes*>(workspace.bytes());
  Lanes* const right = left + first.rows * first.depth;
  read(first.left, first.rows, batch.left_stride, left);
  read(first.right, first.columns, batch.right_stride, right);

  Flags flags = 0;
  for (std::size_t i = 0; i < first.rows; ++i) {
    for (std::size_t j = 0; j < first.columns; ++j) {
      Lanes sums = {};
      for (std::size_t p = 0; p < first.depth; ++p) {
        for (std::size_t k = 0; k < count; ++k)
          sums[k] += left[i * first.depth + p][k] * right[j * first.depth + p][k];
      }
      if (std::count_if(sums, sums + count, [](float sum) { return !std::isfinite(sum); }) != 0)
        return std::nullopt;
      char* const out = first.out + offset(i, first.row_stride) + offset(j, first.column_stride);
      flags |= convert(wide(sums), {out, batch.out_stride, first.result}, count);
    }
  }
  return flags;
}

}  // namespace

Flags matmul(Matmul product, Batch batch) {
  if (batch.count == 0 || product.rows == 0 || product.columns == 0) return 0;
  product.checkpoint = checkpoint;
  // A batch of single rows against one matrix is a single product.
  for (int side = 0; side < 2; ++side, transpose(product, batch)) {
    if (product.rows == 1 && batch.count > 1 && batch.right_stride == 0) {
      product.rows = std::exchange(batch.count, 1);
      product.left.line_stride = batch.left_stride;
      product.row_stride = batch.out_stride;
    }
  }
  if (batch.count == 1 && is_thin(product)) {
    if (const auto flags = multiply_thin(product)) return *flags;
  }
  if (batch.count > 1 && product.rows == 1 && product.columns == 1) {
    Factor a = product.left, b = product.right;
    a.line_stride = batch.left_stride, b.line_stride = batch.right_stride;
    const Operand out{product.out, batch.out_stride, product.result};
    if (const auto flags = dot_short_lines(a, b, batch.count, product.depth, out)) return *flags;
  }
  if (is_better_transposed(product)) transpose(product, batch);
  // NumPy gives any stride to a dimension of one element.
  if (product.rows == 1 && !product.left.blocks) product.left.line_stride = 0;
  if (product.columns == 1 && !product.right.blocks) product.right.line_stride = 0;

  const auto nth = [&](std::size_t index) {
    Matmul one = product;
    const auto i = static_cast<std::ptrdiff_t>(index);
    one.left.data += i * batch.left_stride;
    one.right.data += i * batch.right_stride;
    one.out += i * batch.out_stride;
    return one;
  };
  const std::size_t threads =
      threads_worth(nanoseconds_for(product) * static_cast<double>(batch.count));
  const std::size_t elements =
      (product.rows + product.columns) * product.depth + product.rows * product.columns;
  const bool are_tiny =
      batch.count >= 16 &&
      elements <= std::min(most_tiny_elements, 40 * (product.rows + product.columns));
  const std::size_t group = are_tiny ? batch_lanes : 1, groups = divide_up(batch.count, group);
  const bool by_product = are_tiny || batch.count >= 4 * threads;
  const std::size_t tasks = by_product ? std::min(4 * threads, groups) : 1;
  const auto multiply_group = [&](std::size_t first) {
    const std::size_t count = std::min(group, batch.count - first);
    if (const auto flags = are_tiny ? multiply_batched(nth(first), batch, count) : std::nullopt)
      return *flags;
    Flags flags = 0;
    for (std::size_t i = first; i < first + count; ++i) {
      flags |= multiply_one(nth(i), by_product ? 1 : threads_worth(nanoseconds_for(product)));
    }
    return flags;
  };
  return parallel_for(tasks, threads, [&](std::size_t task) {
    Flags flags = 0;
    for (std::size_t i = task * groups / tasks; i < (task + 1) * groups / tasks; ++i) {
      if (i != 0) checkpoint();
      flags |= multiply_group(i * group);
    }
    return flags;
  });
}

}  // namespace narrowfloat::runtime
