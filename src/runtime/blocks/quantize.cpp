#include "runtime/blocks/quantize.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "runtime/memory/strided.hpp"
#include "runtime/processor/dispatch.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::runtime {
namespace {

constexpr std::size_t piece = 1 << 16;

// Some rows, and the same columns of each.
struct Region {
  std::size_t row, rows, first, count;
};

// An array in both its forms.
struct Arrays {
  Arrays(const BlockScheme& described, BlockGrid cut, ScaledRow first_row, Element plain,
         char* data)
      : scheme(described), grid(std::move(cut)), start(first_row), element(plain), values(data) {
    // Rows that end with a block, and with a byte, run on as one.
    const std::size_t length = grid.last.size;
    if (!blocks_span_rows() && length % scheme.length == 0 && length * scheme.bits() % 8 == 0) {
      grid.last.size *= grid.rows();
      grid.leading = {{1, 1}};
    }
  }

  bool blocks_span_rows() const {
    return std::ranges::any_of(grid.leading, [](BlockAxis axis) { return axis.extent > 1; });
  }
  std::size_t threads() const {
    return threads_worth(cost::table * static_cast<double>(grid.rows() * grid.last.size));
  }

  std::uint8_t* scale_at(std::size_t block) const {
    return start.scales + block * scheme.scale_bytes();
  }
  std::uint8_t* zero_point_at(std::size_t block) const {
    return scheme.has_zero_points ? start.zero_points + block : nullptr;
  }
  std::uint8_t* packed_row(std::size_t row) const {
    return start.packed + row * scheme.row_bytes(grid.last.size);
  }

  // Calls `visit(share, row, part)` on all of a region, in so many shares.
  template <class Visit>
  Flags for_each_part(Region region, std::size_t shares, std::size_t threads, Visit visit) const {
    const std::size_t pieces = divide_up(region.count, piece), all = region.rows * pieces;
    return parallel_for(shares, threads, [&](std::size_t share) {
      Flags flags = 0;
      for (std::size_t i = share * all / shares; i < (share + 1) * all / shares; ++i) {
        const std::size_t row = region.row + i / pieces, done = i % pieces * piece;
        const std::size_t index = row * grid.last.size + region.first + done;
        flags |= visit(share, row,
                       RowPart{element, values + index * element.size(), region.first + done,
                               std::min(piece, region.count - done), index});
      }
      return flags;
    });
  }

  template <class Visit>
  Flags for_each_part(Visit visit) const {
    const std::size_t shares = divide_up(grid.rows() * grid.last.size, piece);
    return for_each_part({0, grid.rows(), 0, grid.last.size}, shares, threads(),
                         [&](std::size_t, std::size_t row, const RowPart& part) {
                           return visit(grid.scaled_row(scheme, start, row), part);
                         });
  }

  const BlockScheme& scheme;
  BlockGrid grid;
  ScaledRow start;
  Element element;
  char* values;
};

// Cuts an array into regions of whole blocks, which fit the cache where the blocks do.
class Regions {
 public:
  explicit Regions(const BlockGrid& grid) : length_(grid.last.size) {
    // A stripe is the fewest neighbouring rows that share no block with others.
    auto axis = grid.leading.begin();
    while (axis->extent == 1 && axis + 1 != grid.leading.end()) ++axis;
    axis_ = *axis;
    while (++axis != grid.leading.end()) inner_ *= axis->size;
    stripes_ = grid.rows() / (axis_.size * inner_) * axis_.blocks();

    const std::size_t height = axis_.extent * inner_, unit = std::lcm(grid.last.extent, 8);
    width_ = divide_up(std::max<std::size_t>(piece / height, 1024), unit) * unit;
    together_ = std::max<std::size_t>(piece / (height * length_), 1);
  }

  std::size_t size() const { return divide_up(stripes_, together_) * across(); }

  Region operator[](std::size_t i) const {
    const std::size_t stripe = i / across() * together_, first = i % across() * width_;
    const std::size_t top = row_of(stripe), bottom = row_of(std::min(stripe + together_, stripes_));
    return {top, bottom - top, first, std::min(width_, length_ - first)};
  }

 private:
  std::size_t across() const { return divide_up(length_, width_); }
  std::size_t row_of(std::size_t stripe) const {
    return (stripe / axis_.blocks() * axis_.size + stripe % axis_.blocks() * axis_.extent) * inner_;
  }

  BlockAxis axis_;
  std::size_t length_, inner_ = 1, stripes_, width_, together_;
};

Flags quantize_region(const Quantization& how, const Arrays& arrays, Region region,
                      std::size_t threads) {
  const BlockKernels& run = kernels<BlockKernels>();
  const BlockGrid& grid = arrays.grid;
  const std::size_t length = how.scheme.length, left = region.first / length;
  const std::size_t top = grid.scale_row(region.row), across = divide_up(region.count, length);
  const std::size_t blocks = (grid.scale_row(region.row + region.rows) - top) * across;

  // Each thread measures into states of its own.
  std::vector<BlockState> states(blocks * threads);
  const auto state_of = [&](std::size_t row, const RowPart& part) {
    return &states[(grid.scale_row(row) - top) * across + part.first / length - left];
  };
  Flags flags = arrays.for_each_part(
      region, threads, threads, [&](std::size_t share, std::size_t row, const RowPart& part) {
        return run.measure(how, part, state_of(row, part) + share * blocks);
      });
  for (std::size_t i = blocks; i < states.size(); ++i)
    states[i % blocks].include(states[i].low, states[i].high);

  const std::size_t adjacent = across == grid.last.blocks() ? blocks : across;
  for (std::size_t i = 0; i < blocks; i += adjacent) {
    const std::size_t block = (top + i / across) * grid.last.blocks() + left;
    flags |= run.choose_scales(how, arrays.element, &states[i], adjacent, arrays.scale_at(block),
                               arrays.zero_point_at(block));
  }
  return flags |
         arrays.for_each_part(
             region, threads, threads, [&](std::size_t, std::size_t row, const RowPart& part) {
               return run.encode(how, part, state_of(row, part), arrays.packed_row(row));
             });
}

}  // namespace

std::size_t BlockGrid::rows() const {
  std::size_t rows = 1;
  for (const BlockAxis& axis : leading) rows *= axis.size;
  return rows;
}

std::size_t BlockGrid::scale_row(std::size_t row) const {
  std::size_t index = 0, stride = 1;
  for (auto axis = leading.rbegin(); axis != leading.rend() && row != 0; ++axis) {
    index += row % axis->size / axis->extent * stride;
    row /= axis->size, stride *= axis->blocks();
  }
  return index + row * stride;
}

ScaledRow BlockGrid::scaled_row(const BlockScheme& scheme, ScaledRow first, std::size_t row) const {
  const std::size_t block = scale_row(row) * last.blocks();
  return {first.packed + row * scheme.row_bytes(last.size),
          first.scales + block * scheme.scale_bytes(),
          scheme.has_zero_points ? first.zero_points + block : nullptr};
}

Flags quantize(const Quantization& how, Element from, char* values, BlockGrid grid,
               ScaledRow first) {
  if (grid.rows() * grid.last.size == 0) return 0;
  const Arrays arrays(how.scheme, std::move(grid), first, from, values);
  const BlockKernels& run = kernels<BlockKernels>();
  const bool is_one_pass =
      how.scheme.is_microscaling() && !arrays.blocks_span_rows() && how.scales == Scales::computed;
  const auto encode = how.scheme.layout->bytes ? run.quantize_interleaved
                      : is_one_pass            ? run.quantize_microscaling
                                               : nullptr;
  if (encode) {
    return arrays.for_each_part(
        [&](const ScaledRow& row, const RowPart& part) { return encode(how, part, row); });
  }
  const Regions regions(arrays.grid);
  const std::size_t threads = arrays.threads();
  const bool by_region =
      regions.size() >= 2 * threads || regions[0].rows * regions[0].count <= 2 * piece;
  return parallel_for(regions.size(), by_region ? threads : 1, [&](std::size_t i) {
    return quantize_region(how, arrays, regions[i], by_region ? 1 : threads);
  });
}

Flags dequantize(const BlockDecoder& decoder, BlockGrid grid, ScaledRow first, Element to,
                 char* values) {
  if (grid.rows() * grid.last.size == 0) return 0;
  return Arrays(decoder.scheme, std::move(grid), first, to, values)
      .for_each_part([&](const ScaledRow& row, const RowPart& part) {
        return decoder.scheme.layout->decode(decoder, row, part);
      });
}

double largest_finite(Element from, const char* values, std::size_t n) {
  std::vector<double> largest(n / piece + 1);
  parallel_for(largest.size(), threads_worth(cost::streaming * static_cast<double>(n)),
               [&](std::size_t i) {
                 largest[i] = kernels<BlockKernels>().largest_finite(
                     from, values + i * piece * from.size(), std::min(piece, n - i * piece));
                 return Flags{0};
               });
  return std::ranges::max(largest);
}

}  // namespace narrowfloat::runtime
