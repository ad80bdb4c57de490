#include "runtime/product.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "runtime/dispatch.hpp"
#include "runtime/pool.hpp"

namespace narrowfloat::runtime {
namespace {

using Limits = ProductKernels;

// Each thread keeps one, since fresh pages cost more than a small product does.
void* workspace() {
  struct alignas(64) Memory {
    char bytes[Limits::workspace_bytes];
  };
  thread_local const auto memory = std::make_unique_for_overwrite<Memory>();
  return memory->bytes;
}

std::size_t divide_up(std::size_t n, std::size_t unit) { return (n + unit - 1) / unit; }

// The kernels want the few rows, if there are few, on the left; and else a contiguous result.
bool is_better_transposed(const Product& product) {
  if (std::min(product.rows, product.columns) <= Limits::few_rows)
    return product.columns < product.rows;
  return std::abs(product.row_stride) < std::abs(product.column_stride);
}

void transpose(Product& product, Batch& batch) {
  std::swap(product.left, product.right);
  std::swap(product.rows, product.columns);
  std::swap(product.row_stride, product.column_stride);
  std::swap(batch.left_stride, batch.right_stride);
}

double nanoseconds_for(const Product& product) {
  const auto rows = static_cast<double>(product.rows),
             columns = static_cast<double>(product.columns);
  return 100 +
         (0.015 * (rows + columns) + 0.004 * rows * columns) * static_cast<double>(product.depth);
}

bool is_plain_dot(const Product& product) {
  const auto is_plain = [&](const Factor& factor) {
    return factor.blocks == nullptr && factor.element.codec == product.left.element.codec &&
           factor.depth_stride == static_cast<std::ptrdiff_t>(factor.element.size());
  };
  return product.rows == 1 && product.columns == 1 && product.left.element.codec &&
         is_plain(product.left) && is_plain(product.right);
}

// Cut at fixed places, so that the threads do not change the result.
double long_dot(const Product& product, std::size_t threads) {
  constexpr std::size_t piece = 1 << 17;
  const auto dot_piece = [&](std::size_t i) {
    const std::size_t offset = i * piece * product.left.element.size();
    return kernels<ProductKernels>().dot(*product.left.element.codec, product.left.data + offset,
                                         product.right.data + offset,
                                         std::min(piece, product.depth - i * piece));
  };
  if (product.depth <= piece) return dot_piece(0);
  std::vector<double> partials(divide_up(product.depth, piece));
  parallel_for(partials.size(), threads,
               [&](std::size_t i) { return partials[i] = dot_piece(i), Flags{0}; });
  double total = 0;
  for (const double partial : partials) total += partial;
  return total;
}

Flags multiply_one(const Product& product, std::size_t threads) {
  const ProductKernels& run = kernels<ProductKernels>();
  if (is_plain_dot(product)) {
    // The general kernel knows which flags a sum that is not finite has earned.
    const auto total = static_cast<float>(long_dot(product, threads));
    if (std::isfinite(total))
      return kernels<CastKernels>().convert({Element::float32, product.result}, &total, product.out,
                                            1, 0);
  }

  // Every tile decodes its part of both factors, so cut no more than the threads need, and cut the
  // longer side.
  std::size_t down = divide_up(product.rows, Limits::most_rows);
  std::size_t across = divide_up(product.columns, run.most_columns(product));
  while (down * across % threads != 0 && down * across < 4 * threads) {
    ++(product.rows / down > std::max(product.columns / across, 2 * Limits::row_grain) ? down
                                                                                       : across);
  }
  const std::size_t row_units = divide_up(product.rows, Limits::row_grain);
  const std::size_t column_units = divide_up(product.columns, Limits::column_grain);
  down = std::min(down, row_units), across = std::min(across, column_units);
  return parallel_for(down * across, threads, [&](std::size_t task) {
    const auto row = [&](std::size_t i) {
      return std::min(product.rows, i * row_units / down * Limits::row_grain);
    };
    const auto column = [&](std::size_t j) {
      return std::min(product.columns, j * column_units / across * Limits::column_grain);
    };
    const std::size_t i = task / across, j = task % across;
    return run.multiply(
        product, {row(i), row(i + 1) - row(i), column(j), column(j + 1) - column(j)}, workspace());
  });
}

}  // namespace

Flags multiply(Product product, Batch batch) {
  if (batch.count == 0 || product.rows == 0 || product.columns == 0) return 0;
  // A batch of single rows against one matrix is a single product.
  for (int side = 0; side < 2; ++side, transpose(product, batch)) {
    if (product.rows == 1 && batch.count > 1 && batch.right_stride == 0) {
      product.rows = std::exchange(batch.count, 1);
      product.left.line_stride = batch.left_stride;
      product.row_stride = batch.out_stride;
    }
  }
  if (is_better_transposed(product)) transpose(product, batch);
  // NumPy gives any stride to a dimension of one element.
  if (product.rows == 1 && !product.left.blocks) product.left.line_stride = 0;
  if (product.columns == 1 && !product.right.blocks) product.right.line_stride = 0;

  const auto nth = [&](std::size_t index) {
    Product one = product;
    const auto i = static_cast<std::ptrdiff_t>(index);
    one.left.data += i * batch.left_stride;
    one.right.data += i * batch.right_stride;
    one.out += i * batch.out_stride;
    return one;
  };
  const std::size_t threads =
      threads_worth(nanoseconds_for(product) * static_cast<double>(batch.count));
  const bool by_product = batch.count >= 4 * threads;
  const std::size_t tasks = by_product ? 4 * threads : 1;
  return parallel_for(tasks, threads, [&](std::size_t task) {
    Flags flags = 0;
    for (std::size_t i = task * batch.count / tasks; i < (task + 1) * batch.count / tasks; ++i) {
      flags |= multiply_one(nth(i), by_product ? 1 : threads_worth(nanoseconds_for(product)));
    }
    return flags;
  });
}

}  // namespace narrowfloat::runtime
