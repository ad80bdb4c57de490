#include "runtime/matmul/integer_tables.hpp"

#include <algorithm>

#include "runtime/processor/dispatch.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::runtime {

void multiply_integer_table(const IntegerTable& table, const char* vector, bool along_rows,
                            std::uint32_t* sums) {
  constexpr std::size_t most = IntegerTableKernels::widest, most_rows = 1024;
  static_assert(most_rows <= most);
  // The columns are cut evenly, so that no piece is too narrow for the kernels.
  const std::size_t down = divide_up(table.rows, most_rows), across = divide_up(table.width, most);
  const auto column = [&](std::size_t j) {
    return j * (table.width / across) + std::min(j, table.width % across);
  };
  const auto add_piece = [&](std::size_t i, std::size_t j) {
    const std::size_t top = i * most_rows, left = column(j);
    const IntegerTable piece{
        table.format, table.codes + static_cast<std::ptrdiff_t>(top) * table.stride + left,
        table.stride, std::min(most_rows, table.rows - top), column(j + 1) - left};
    std::int8_t weights[most];
    std::transform(
        vector + (along_rows ? left : top),
        vector + (along_rows ? left + piece.width : top + piece.rows), weights,
        [format = table.format](char code) {
          return static_cast<std::int8_t>(format.decode(static_cast<std::uint8_t>(code)));
        });
    const IntegerTableKernels& run = kernels<IntegerTableKernels>();
    along_rows ? run.add_along_rows(piece, weights, sums + top)
               : run.add_down_columns(piece, weights, sums + left);
  };
  constexpr double cost_each = 0.03;
  const std::size_t threads =
      threads_worth(cost_each * static_cast<double>(table.rows * table.width));
  // All the pieces that add to the same sums are one task.
  parallel_for(along_rows ? down : across, threads, [&](std::size_t task) {
    for (std::size_t k = 0; k < (along_rows ? across : down); ++k) {
      if (k != 0) checkpoint();
      along_rows ? add_piece(task, k) : add_piece(k, task);
    }
    return Flags{0};
  });
}

}  // namespace narrowfloat::runtime
