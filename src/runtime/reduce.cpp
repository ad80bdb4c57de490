#include "runtime/reduce.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/codec/order.hpp"
#include "runtime/dispatch.hpp"
#include "runtime/narrow_format.hpp"
#include "runtime/pool.hpp"

namespace narrowfloat::runtime {
namespace {

// Up to `few` elements, scalar code is done before a vector kernel has started.
constexpr std::size_t few = 8, strided_piece = 4096, contiguous_piece = 1 << 17;

// Cuts `terms` at fixed places, so that the result does not depend on the threads; maps each
// piece, made contiguous, to a partial result; and hands those to `combine` in order.
template <class Partial, class Map, class Combine>
void map_pieces(const Operand& terms, std::size_t n, Map map, Combine combine) {
  const bool contiguous = terms.stride == terms.size();
  const std::size_t piece = contiguous ? contiguous_piece : strided_piece,
                    pieces = (n + piece - 1) / piece;
  const auto map_piece = [&](std::size_t i) -> Partial {
    const std::size_t first = i * piece, count = std::min(piece, n - first);
    if (contiguous) return map(terms.at(first), count, first);
    alignas(64) char buffer[2 * strided_piece];
    kernels<CopyKernels>().gather(terms.at(first), terms.stride, buffer, count,
                                  terms.element.size());
    return map(buffer, count, first);
  };

  const double cost_each = contiguous ? cost::streaming / 2 : cost::table;
  const std::size_t threads = pieces > 1 ? threads_worth(cost_each * static_cast<double>(n)) : 1;
  if (threads == 1) {
    for (std::size_t i = 0; i < pieces; ++i) combine(map_piece(i));
    return;
  }
  std::vector<Partial> partials(pieces);
  parallel_for(pieces, threads, [&](std::size_t i) {
    partials[i] = map_piece(i);
    return Flags{0};
  });
  for (const Partial& partial : partials) combine(partial);
}

// Replaces `values` by the running totals.
Flags run_through(const Operation& operation, const Codec& codec, double& total, double* values,
                  std::size_t n) {
  Flags flags = 0;
  const auto each = [&](auto step) {
    double carry = total;
    for (std::size_t i = 0; i < n; ++i) {
      const double next = step(carry, values[i]);
      if (!std::isfinite(next) && !std::isnan(carry)) [[unlikely]] {
        const double inputs[] = {carry, values[i]};
        flags |= judge(codec, next, inputs);
      }
      values[i] = carry = next;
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

Flags fold_in_order(const Operation& operation, double& total, const Operand& terms,
                    std::size_t n) {
  alignas(64) double values[double_block];
  Flags flags = 0;
  for (std::size_t first = 0; first < n; first += double_block) {
    const std::size_t count = std::min(double_block, n - first);
    read_doubles(terms.from(first), values, count);
    flags |= run_through(operation, *terms.element.codec, total, values, count);
  }
  return flags;
}

struct PartialSum {
  double sum;
  Flags flags;
};

Flags sum(const Operation& add, double& total, const Operand& terms, std::size_t n) {
  const Codec& codec = *terms.element.codec;
  const auto sum_piece = [&](char* codes, std::size_t count, std::size_t) {
    PartialSum partial{kernels<ReduceKernels>().sum(codec, codes, count), 0};
    if (std::isfinite(partial.sum)) return partial;
    const Operand piece{codes, terms.size(), codec};
    if (std::isnan(load_value(codec, piece.at(find_extreme(Fold::maximum, piece, count))))) {
      return partial;
    }
    // Infinities, or a float32 partial sum that overflowed: float64 tells which.
    partial.sum = 0;
    partial.flags = fold_in_order(add, partial.sum, piece, count);
    return partial;
  };
  Flags flags = 0;
  map_pieces<PartialSum>(terms, n, sum_piece, [&](PartialSum partial) {
    flags |= partial.flags | run_through(add, codec, total, &partial.sum, 1);
  });
  return flags;
}

}  // namespace

Flags fold(const Operation& operation, double& total, const Operand& terms, std::size_t n) {
  if (n <= few && operation.fold == Fold::sum) {
    double quick = total;
    for (std::size_t i = 0; i < n; ++i) quick += load_value(*terms.element.codec, terms.at(i));
    if (std::isfinite(quick)) return total = quick, 0;
  } else if (n <= contiguous_piece && operation.fold == Fold::sum && terms.stride == terms.size()) {
    const double quick = total + kernels<ReduceKernels>().sum(*terms.element.codec, terms.data, n);
    if (std::isfinite(quick)) return total = quick, 0;
  }
  return operation.fold == Fold::sum ? sum(operation, total, terms, n)
                                     : fold_in_order(operation, total, terms, n);
}

Flags reduce_into(const Operation& operation, char* out, const Operand& terms, std::size_t n) {
  const Codec& codec = *terms.element.codec;
  if (is_extreme(operation.fold)) {
    const bool nan_wins = operation.fold == Fold::maximum || operation.fold == Fold::minimum;
    const Order<std::uint32_t> order(
        codec, operation.fold == Fold::minimum || operation.fold == Fold::fmin);
    std::uint32_t best = load_code(codec, out);
    const auto consider = [&](std::size_t i) {
      const std::uint32_t code = load_code(codec, terms.at(i));
      const bool better = order.is_nan(best)   ? !nan_wins
                          : order.is_nan(code) ? nan_wins
                                               : order.key(code) > order.key(best);
      best = better ? code : best;
    };
    if (n > few) consider(find_extreme(operation.fold, terms, n));
    for (std::size_t i = 0; n <= few && i < n; ++i) consider(i);
    store_code(codec, out, best & (codec.sign_mask | codec.magnitude_mask));
    return 0;
  }
  double total = load_value(codec, out);
  const Flags flags = fold(operation, total, terms, n);
  const auto [code, rounding_flags] = codec.from_result(total);
  store_code(codec, out, code);
  return flags | rounding_flags;
}

Flags scan(const Operation& operation, double total, const Operand& terms, const Operand& out,
           std::size_t n) {
  const Codec& codec = *terms.element.codec;
  alignas(64) double values[double_block];
  Flags flags = 0;
  for (std::size_t first = 0; first < n; first += double_block) {
    const std::size_t count = std::min(double_block, n - first);
    read_doubles(terms.from(first), values, count);
    flags |= run_through(operation, codec, total, values, count);
    const Operand operands[] = {{reinterpret_cast<char*>(values), sizeof(double), Element::float64},
                                out.from(first)};
    flags |=
        for_each_run(operands, 1, count, 0, [&](char* const* data, std::size_t size, std::size_t) {
          bool already_judged;
          return kernels<CastKernels>().round_results(codec, reinterpret_cast<double*>(data[0]),
                                                      data[1], size, already_judged = false);
        });
  }
  return flags;
}

std::size_t find_extreme(Fold fold, const Operand& terms, std::size_t n) {
  Extreme best{0, 0};
  map_pieces<Extreme>(
      terms, n,
      [&](char* codes, std::size_t count, std::size_t first) {
        const Extreme found =
            kernels<ReduceKernels>().extreme(*terms.element.codec, fold, codes, count);
        return Extreme{found.key, first + found.index};
      },
      [&](Extreme found) { best = found.key > best.key ? found : best; });
  return best.index;
}

}  // namespace narrowfloat::runtime
