#include <numeric>
#include <vector>

#include "runtime/processor/dispatch.hpp"
#include "runtime/reduce/reduce.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::runtime {

std::size_t find_extreme(Fold fold, const Operand& terms, std::size_t n) {
  constexpr std::size_t strided_piece = 4096, contiguous_piece = 1 << 17;
  const bool contiguous = terms.stride == terms.size();
  const std::size_t piece = contiguous ? contiguous_piece : strided_piece;
  const auto better = [](Extreme first, Extreme second) {
    return second.key > first.key ? second : first;
  };
  const auto search = [&](std::size_t begin, std::size_t end) {
    Extreme best{0, begin};
    for (std::size_t first = begin; first < end; first += piece) {
      const std::size_t count = std::min(piece, end - first);
      alignas(64) char buffer[2 * strided_piece];
      if (!contiguous)
        kernels<CopyKernels>().gather(terms.at(first), terms.stride, buffer, count,
                                      terms.element.size());
      const Extreme found = kernels<ExtremeKernels>().extreme(
          *terms.element.codec, fold, contiguous ? terms.at(first) : buffer, count);
      best = better(best, {found.key, first + found.index});
    }
    return best;
  };

  const double cost_each = contiguous ? cost::streaming / 2 : cost::table;
  const std::size_t threads = n > piece ? threads_worth(cost_each * static_cast<double>(n)) : 1;
  if (threads == 1) return search(0, n).index;
  std::vector<Extreme> found(4 * threads);
  const std::size_t each = n / found.size() + 1;
  parallel_for(found.size(), threads, [&](std::size_t i) {
    return found[i] = search(std::min(n, i * each), std::min(n, (i + 1) * each)), Flags{0};
  });
  return std::accumulate(found.begin(), found.end(), found[0], better).index;
}

}  // namespace narrowfloat::runtime
