#include "runtime/matmul/sparse.hpp"

#include <algorithm>
#include <cstring>

#include "kernels/cast/interface.hpp"
#include "runtime/processor/dispatch.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::runtime {
namespace {

template <class Visit>
auto with_unsigned(Element type, Visit visit) {
  switch (type.size()) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    default: return visit(std::uint64_t{});
  }
}

constexpr std::size_t group = 8;

// Rows differ in length, and a mispredicted branch costs as much as a dozen entries. So the last
// group is read whole and masked: both arrays must be readable for up to a group beyond `n`.
template <class Real, class Index>
Real gathered_dot(const Real* values, const Index* coordinates, const Real* dense, std::size_t n) {
  typedef Real Four __attribute__((vector_size(4 * sizeof(Real))));
  const auto products = [&](std::size_t i, Four& into) {
    const Index* at = coordinates + i;
    std::memcpy(&into, values + i, sizeof into);
    into *= Four{dense[at[0]], dense[at[1]], dense[at[2]], dense[at[3]]};
  };
  Four sums[2] = {}, next[2];
  for (std::size_t i = 0;; i += group) {
    products(i, next[0]), products(i + 4, next[1]);
    if (i + group >= n) {
      const auto left = static_cast<Real>(static_cast<int>(n - i));
      sums[0] += (Four{0, 1, 2, 3} < left ? next[0] : Four{}) + sums[1] +
                 (Four{4, 5, 6, 7} < left ? next[1] : Four{});
      return (sums[0][0] + sums[0][2]) + (sums[0][1] + sums[0][3]);
    }
    sums[0] += next[0], sums[1] += next[1];
  }
}

template <class Real, class Position, class Index>
void multiply_rows(const CompressedRows& matrix, const Real* dense, Real* out, std::size_t columns,
                   std::size_t first_row, std::size_t end_row) {
  constexpr std::size_t window = 4096, longest_run = 512;
  const auto* positions = static_cast<const Position*>(matrix.positions);
  const auto* coordinates = static_cast<const Index*>(matrix.coordinates);
  alignas(64) Real decoded[window + group] = {};
  const std::size_t entries = positions[matrix.rows];
  std::size_t window_start = 0, window_end = 0;
  std::fill(out + first_row * columns, out + end_row * columns, Real{0});
  for (std::size_t row = first_row; row < end_row; ++row) {
    Real* const sums = out + row * columns;
    // Runs are counted from the row's start, so no sum depends on where the decoded window begins.
    for (std::size_t at = positions[row], end = positions[row + 1]; at < end; at += longest_run) {
      const std::size_t n = std::min(longest_run, end - at);
      if (at + n > window_end) {
        checkpoint();
        window_start = at, window_end = std::min<std::size_t>(at + window, positions[end_row]);
        kernels<CastKernels>().convert(
            {matrix.value_type, sizeof(Real) == 4 ? Element::float32 : Element::float64},
            matrix.values + at * matrix.value_type.size(), decoded, window_end - at, 0);
      }
      const Real* values = decoded + (at - window_start);
      if (columns == 1) {
        Index padded[longest_run + group];
        const bool at_end = at + n + group > entries;
        if (at_end) std::fill_n(std::copy_n(coordinates + at, n, padded), group, Index{0});
        *sums += gathered_dot(values, at_end ? padded : coordinates + at, dense, n);
        continue;
      }
      for (std::size_t i = 0; i < n; ++i) {
        const Real value = values[i], *other = dense + coordinates[at + i] * columns;
        for (std::size_t j = 0; j < columns; ++j) sums[j] += value * other[j];
      }
    }
  }
}

}  // namespace

template <class Real>
void multiply(const CompressedRows& matrix, const Real* dense, Real* out, std::size_t columns) {
  with_unsigned(matrix.position_type, [&]<class Position>(Position) {
    const auto entries =
        static_cast<double>(static_cast<const Position*>(matrix.positions)[matrix.rows]);
    const std::size_t threads = threads_worth(entries * (0.2 + 0.1 * static_cast<double>(columns)));
    const std::size_t tasks = threads == 1 ? 1 : 8 * threads;
    const auto kernel = with_unsigned(matrix.coordinate_type, []<class Index>(Index) {
      return &multiply_rows<Real, Position, Index>;
    });
    parallel_for(tasks, threads, [&](std::size_t task) {
      kernel(matrix, dense, out, columns, task * matrix.rows / tasks,
             (task + 1) * matrix.rows / tasks);
      return Flags{0};
    });
  });
}

template void multiply(const CompressedRows&, const float*, float*, std::size_t);
template void multiply(const CompressedRows&, const double*, double*, std::size_t);

}  // namespace narrowfloat::runtime
