// Transposes by tiles. Shuffles are cheapest within 16 bytes, so a vector is taken as several
// such pieces, and each piece is a line of a square of its own.
#include "kernels/cast/transpose.hpp"

#include "kernels/stream.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

using Index = std::ptrdiff_t;

constexpr Index piece_bytes = 16;

template <class T>
constexpr Index side = piece_bytes / sizeof(T);

template <class T, Index pieces>
struct PiecesOf {
  typedef T type __attribute__((vector_size(pieces * piece_bytes)));
};
template <class T, Index pieces>
using Pieces = typename PiecesOf<T, pieces>::type;

template <Index pieces>
NARROWFLOAT_INLINE Pieces<std::uint32_t, pieces> load_pieces(const char* from, Index stride) {
  if constexpr (pieces == 1) {
    return load<Pieces<std::uint32_t, 1>>(from);
  } else {
    const auto low = load_pieces<pieces / 2>(from, stride),
               high = load_pieces<pieces / 2>(from + pieces / 2 * stride, stride);
    return [&]<std::size_t... i>(std::index_sequence<i...>) NARROWFLOAT_BODY {
      return __builtin_shufflevector(low, high, i...);
    }(std::make_index_sequence<4 * pieces>{});
  }
}

// Within each piece, interleaves the first halves of `a` and `b`, or the second.
template <class T, std::size_t half, class V>
NARROWFLOAT_INLINE V zip(V a, V b) {
  constexpr std::size_t n = sizeof(V) / sizeof(T), k = side<T>;
  return [&]<std::size_t... i>(std::index_sequence<i...>) NARROWFLOAT_BODY {
    return __builtin_shufflevector(a, b, (i / k * k + half * k / 2 + i % k / 2 + i % 2 * n)...);
  }(std::make_index_sequence<n>{});
}

// `pieces` squares, one below the other. Reads no row past `rows` and writes no line past
// `columns`, but those that it reads and writes have their whole length.
template <class T, Index pieces>
NARROWFLOAT_INLINE void transpose_tile(const Transposition& job, Index row, Index column,
                                       Index rows = side<T>, Index columns = side<T>) {
  using V = Pieces<T, pieces>;
  constexpr Index n = side<T>, size = sizeof(T);
  const char* const from = job.from + row * job.from_stride + column * size;
  char* const to = job.to + column * job.to_stride + row * size;
  V lines[n], zipped[n];
#pragma GCC unroll 16
  for (Index i = 0; i < n; ++i) {
    lines[i] = i < rows
                   ? as<V>(load_pieces<pieces>(from + i * job.from_stride, n * job.from_stride))
                   : V{};
  }
  // Each round moves one bit of an element's row number into its column number.
  constexpr int rounds = std::countr_zero(std::size_t{n});
#pragma GCC unroll 4
  for (int round = 0; round < rounds; ++round) {
#pragma GCC unroll 8
    for (Index i = 0; i < n / 2; ++i) {
      zipped[2 * i] = zip<T, 0>(lines[i], lines[i + n / 2]);
      zipped[2 * i + 1] = zip<T, 1>(lines[i], lines[i + n / 2]);
    }
#pragma GCC unroll 16
    for (Index i = 0; i < n; ++i) lines[i] = zipped[i];
  }
#pragma GCC unroll 16
  for (Index i = 0; i < n; ++i) {
    if (i < columns) store(to + i * job.to_stride, lines[i]);
  }
}

// The last tile of each side overlaps the one before it.
template <class T, Index pieces>
void transpose_whole_tiles(const Transposition job) {
  constexpr Index width = side<T>, height = pieces * width;
  if constexpr (pieces > 1) {
    if (job.rows < height) return transpose_whole_tiles<T, pieces / 2>(job);
  }
  for (Index column = 0; column < job.columns; column += width) {
    for (Index row = 0; row < job.rows; row += height) {
      transpose_tile<T, pieces>(job, lane_min(row, job.rows - height),
                                lane_min(column, job.columns - width));
    }
  }
}

// Two to four lines, woven together on one side. Their number is a constant, so that the compiler
// shuffles whole vectors. Returns false for any other job.
template <class T, Index lines>
bool transpose_few_lines(const Transposition job) {
  constexpr Index size = sizeof(T);
  const auto copy = [&](Index length, auto from_offset, auto to_offset) NARROWFLOAT_BODY {
    for (Index i = 0; i < length; ++i) {
#pragma GCC unroll 4
      for (Index k = 0; k < lines; ++k)
        store(job.to + to_offset(i, k), load<T>(job.from + from_offset(i, k)));
    }
    return true;
  };
  const auto woven = [](Index i, Index k) { return (i * lines + k) * size; };
  const auto apart = [](Index stride) {
    return [stride](Index i, Index k) { return k * stride + i * size; };
  };
  if (job.columns == lines && job.from_stride == lines * size)
    return copy(job.rows, woven, apart(job.to_stride));
  if (job.rows == lines && job.to_stride == lines * size)
    return copy(job.columns, apart(job.from_stride), woven);
  if constexpr (lines < 4) return transpose_few_lines<T, lines + 1>(job);
  return false;
}

template <class T>
void transpose_as(const Transposition job) {
  constexpr Index n = side<T>, size = sizeof(T), pieces = vector_bytes / piece_bytes;
  if (job.rows >= n && job.columns >= n) return transpose_whole_tiles<T, pieces>(job);
  // Narrower vectors, and bytes, have no shuffle from two vectors to any place.
  if constexpr (vector_bytes == 64 && size > 1) {
    if (transpose_few_lines<T, 2>(job)) return;
  }

  // A tile runs past the end of a short line. Where lines have no gaps, it only runs into the next
  // ones, which do no harm to read, and are written later. The last lines are left to the end.
  Index row = 0, column = 0;
  if (job.columns < n && job.from_stride == job.columns * size) {
    for (; row + (pieces + 1) * n <= job.rows; row += pieces * n)
      transpose_tile<T, pieces>(job, row, 0, n, job.columns);
  } else if (job.rows < n && job.to_stride == job.rows * size) {
    for (; column + 2 * n <= job.columns; column += n)
      transpose_tile<T, 1>(job, 0, column, job.rows);
  }
  const auto copy = [&](Index i, Index j) {
    store(job.to + j * job.to_stride + i * size,
          load<T>(job.from + i * job.from_stride + j * size));
  };
  if (job.rows - row < job.columns - column) {
    for (Index i = row; i < job.rows; ++i)
      for (Index j = column; j < job.columns; ++j) copy(i, j);
  } else {
    for (Index j = column; j < job.columns; ++j)
      for (Index i = row; i < job.rows; ++i) copy(i, j);
  }
}

void transpose(const Transposition& job, std::size_t size) {
  switch (size) {
    case 1: return transpose_as<std::uint8_t>(job);
    case 2: return transpose_as<std::uint16_t>(job);
    default: return transpose_as<std::uint32_t>(job);
  }
}

constexpr TransposeKernels transpose_kernels{transpose};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(TransposeKernels, NARROWFLOAT_TARGET::transpose_kernels);
}
