#include "runtime/matmul/emulated_matmul.hpp"

#include <algorithm>
#include <cstring>
#include <memory>

#include "runtime/processor/dispatch.hpp"
#include "runtime/processor/fp_state.hpp"
#include "runtime/threads/per_thread.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::runtime {
namespace {

using namespace emulated;

constexpr double nanoseconds_per_product = 0.1;

Range part_from(std::size_t first, std::size_t most, std::size_t end) {
  return {first, std::min(most, end - first)};
}

Operand operand_of(const EmulatedFactor& factor, std::size_t product, std::size_t depth) {
  Operand operand = factor.first;
  const std::size_t lines = static_cast<std::size_t>(factor.choices[product]) * operand.lines;
  operand.elements += lines * depth;
  for (const float** scales : {&operand.scales, &operand.promotion_scales}) {
    if (*scales) *scales += lines * divide_up(depth, operand.block);
  }
  return operand;
}

void multiply_tile(const Adder& adder, const Operand& left, Range rows, const Operand& right,
                   Range columns, std::size_t depth, std::size_t promote_every, float* totals) {
  auto& workspace = per_thread<std::unique_ptr<Tile>>();
  if (!workspace) workspace = std::make_unique<Tile>();
  Tile& tile = *workspace;
  const bool promotes = promote_every != 0;
  auto& results = promotes ? tile.promoted : tile.totals;
  const auto each_total = [&](auto body) {
    for (std::size_t i = 0; i < rows.count; ++i) {
      float* row = totals + (rows.first + i) * right.lines + columns.first;
      for (std::size_t j = 0; j < columns.count; ++j) body(row[j], results[i][j]);
    }
  };
  const std::size_t run = promotes ? promote_every : depth;
  const std::size_t whole_groups = most_steps / adder.group * adder.group;
  each_total([](float outer, double& inner) { inner = outer; });
  for (std::size_t first = 0; first < depth; first += run) {
    const std::size_t end = std::min(depth, first + run);
    if (promotes) std::memset(tile.totals, 0, rows.count * sizeof tile.totals[0]);
    for (std::size_t step = first; step < end; step += whole_groups) {
      checkpoint();
      kernels<Kernels>().accumulate(adder, left, rows, right, columns,
                                    part_from(step, whole_groups, end), tile);
    }
    if (promotes) kernels<Kernels>().promote(left, rows, right, columns, first, tile);
  }
  each_total([](float& outer, double inner) { outer = static_cast<float>(inner); });
}

}  // namespace

void emulate_matmul(const Adder& adder, const EmulatedFactor& left, const EmulatedFactor& right,
                    std::size_t depth, std::size_t promote_every, float* totals) {
  const std::size_t batch = left.choices.size();
  const std::size_t rows = left.first.lines, columns = right.first.lines;
  const std::size_t across = divide_up(columns, tile_side);
  const std::size_t tiles = divide_up(rows, tile_side) * across;
  const double work = nanoseconds_per_product * static_cast<double>(batch * depth) *
                      static_cast<double>(std::max(rows, panel_lines)) *
                      static_cast<double>(std::max(columns, panel_lines));
  parallel_for(batch * tiles, threads_worth(work), [&](std::size_t task) {
    const FpScope scope;
    const std::size_t product = task / tiles, tile = task % tiles;
    multiply_tile(adder, operand_of(left, product, depth),
                  part_from(tile / across * tile_side, tile_side, rows),
                  operand_of(right, product, depth),
                  part_from(tile % across * tile_side, tile_side, columns), depth, promote_every,
                  totals + product * rows * columns);
    return Flags{0};
  });
}

}  // namespace narrowfloat::runtime
