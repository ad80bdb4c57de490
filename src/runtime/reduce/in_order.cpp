#include "runtime/reduce/in_order.hpp"

#include <cmath>
#include <cstring>

namespace narrowfloat::runtime {
namespace {

Flags judge_step(const Codec& codec, double before, double term, double after) {
  if (std::isfinite(after) || std::isnan(before)) [[likely]]
    return 0;
  const double inputs[] = {before, term};
  return judge(codec, after, inputs);
}

// A long product usually reaches zero or infinity. After that only its sign can change, which needs
// no decoding. Returns false, leaving `total` alone, if some term might make the product NaN.
template <class Code>
bool multiply_signs(const Codec& codec, double& total, const char* codes, std::size_t n) {
  const auto mask = static_cast<Code>(codec.magnitude_mask);
  const auto largest = static_cast<Code>(codec.max_code);
  // A term of magnitude zero is special if the total is infinite, or if -0's code is the NaN.
  const Code least = total != 0 || codec.format.nan == Nan::negative_zero;
  Code signs = 0, any_special = 0;
  for (std::size_t i = 0; i < n; ++i) {
    Code code;
    std::memcpy(&code, codes + i * sizeof code, sizeof code);
    const auto magnitude = static_cast<Code>(code & mask);
    signs ^= code, any_special |= (magnitude < least) | (magnitude > largest);
  }
  if (any_special) return false;
  total = signs & codec.sign_mask ? -total : total;
  return true;
}

class InOrder {
 public:
  InOrder(const Reduction& reduction, const Tiling& tiling)
      : reduction_(reduction),
        tiling_(tiling),
        operation_(*reduction.operation),
        codec_(*reduction.term_element.codec) {}

  Flags run(const ResultTile& tile) const {
    alignas(64) double totals[double_block];
    if (reduction_.initial) {
      std::fill_n(totals, tile.count, *reduction_.initial);
    } else {
      read(tile.terms, totals, tile.count);
    }
    // One step of a product is so quick that reading memory in order matters more.
    const bool prefers_rows =
        operation_.fold == Fold::product && !tiling_.by_column && tiling_.run.n >= 32;
    Flags flags = 0;
    if (tile.count >= 8 && !prefers_rows) {
      flags = fold_batched(tile, totals);
    } else {
      for (std::size_t j = 0; j < tile.count; ++j) flags |= fold_one(tile.terms.at(j), totals[j]);
    }
    flags |= prepare_for_rounding(reduction_, totals, tile.count);
    return flags | write_doubles(totals, tile.out, tile.count);
  }

 private:
  std::size_t first_term() const { return reduction_.initial ? 0 : 1; }

  void read(const Operand& terms, double* values, std::size_t n) const {
    read_doubles(terms, values, n);
    if (reduction_.skips_nan) replace_nans(operation_, values, n);
  }

  Flags fold_one(char* terms, double& total) const {
    alignas(64) double values[double_block];
    Flags flags = 0;
    const bool is_dense_product =
        operation_.fold == Fold::product && tiling_.run.stride == codec_.bytes;
    const auto by_signs =
        codec_.bytes == 1 ? multiply_signs<std::uint8_t> : multiply_signs<std::uint16_t>;
    const auto take = [&](std::ptrdiff_t offset, std::size_t n) {
      const bool is_settled = is_dense_product && (total == 0 || std::isinf(total));
      if (is_settled && by_signs(codec_, total, terms + offset, n)) return;
      read({terms + offset, tiling_.run.stride, codec_}, values, n);
      flags |= run_through(operation_, codec_, total, values, 1, n);
    };
    tiling_.for_each_part(first_term(), tiling_.terms_each, double_block, take);
    return flags;
  }

  // Advances all the tile's results by one term at a time, so that the operation is vectorised.
  Flags fold_batched(const ResultTile& tile, double* totals) const {
    alignas(64) double terms[double_block], after[double_block];
    const double* const in[] = {totals, terms};
    double* const out[] = {after};
    Flags flags = 0;
    tiling_.for_each_part(
        first_term(), tiling_.terms_each, 1, [&](std::ptrdiff_t offset, std::size_t) {
          read({tile.terms.data + offset, tile.terms.stride, codec_}, terms, tile.count);
          operation_.evaluate(codec_, in, out, tile.count);
          for (std::size_t j = 0; j < tile.count; ++j) {
            flags |= judge_step(codec_, totals[j], terms[j], after[j]);
            totals[j] = after[j];
          }
        });
    return flags;
  }

  const Reduction& reduction_;
  const Tiling& tiling_;
  const Operation& operation_;
  const Codec& codec_;
};

}  // namespace

Flags run_through(const Operation& operation, const Codec& codec, double& total, double* values,
                  std::size_t stride, std::size_t n) {
  Flags flags = 0;
  const auto each = [&](auto step) {
    double carry = total;
    for (double *at = values, *end = values + n * stride; at < end; at += stride) {
      const double next = step(carry, *at);
      flags |= judge_step(codec, carry, *at, next);
      *at = carry = next;
    }
    total = carry;
  };
  if (operation.fold == Fold::sum) {
    each([](double a, double b) { return a + b; });
  } else if (operation.fold == Fold::product) {
    each([](double a, double b) { return a * b; });
  } else {
    each([&](double a, double b) {
      double result;
      const double* const in[] = {&a, &b};
      double* const out[] = {&result};
      operation.evaluate(codec, in, out, 1);
      return result;
    });
  }
  return flags;
}

void replace_nans(const Operation& operation, double* values, std::size_t n) {
  const double identity = operation.fold == Fold::product ? 1 : 0;
  for (std::size_t i = 0; i < n; ++i) values[i] = std::isnan(values[i]) ? identity : values[i];
}

Flags reduce_in_order(Reduction& reduction) {
  reduction.reduced.merge();
  const Tiling tiling(reduction);
  const InOrder fold(reduction, tiling);
  // With few results the tiles are made narrow, so that there are enough to share among threads.
  const std::size_t width = std::clamp<std::size_t>(tiling.line.n / 16, 32, double_block);
  return tiling.for_each_tile(width, tiling.threads_for(cost::float64),
                              [&](const ResultTile& tile) { return fold.run(tile); });
}

}  // namespace narrowfloat::runtime
