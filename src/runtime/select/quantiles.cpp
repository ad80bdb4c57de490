#include "runtime/select/quantiles.hpp"

#include <cmath>

#include "runtime/cast/convert.hpp"
#include "runtime/processor/dispatch.hpp"
#include "runtime/select/bisection.hpp"
#include "runtime/select/sort.hpp"

namespace narrowfloat::runtime {
namespace {

// A longer sample is not copied: its quantiles come from a histogram of its codes.
constexpr std::size_t longest_to_copy = 1 << 17;
constexpr std::size_t most_keys_in_tile = 1 << 21;

class KeyDecoder {
 public:
  explicit KeyDecoder(const Codec& codec)
      : codec_(codec),
        positive_origin_(static_cast<int>(Order<std::uint32_t>(codec).key(0)) + first_key),
        negative_origin_(positive_origin_ - !codec.format.has_zero()) {}

  bool is_nan(Key key) const { return key == last_key && codec_.format.has_nan(); }

  double value(Key key) const {
    const int code = key >= positive_origin_
                         ? key - positive_origin_
                         : static_cast<int>(codec_.sign_mask) + negative_origin_ - key;
    return codec_.to_double(static_cast<std::uint32_t>(code));
  }

 private:
  const Codec& codec_;
  int positive_origin_, negative_origin_;
};

double interpolate(double low, double high, double share) {
  if (std::isinf(low) || std::isinf(high)) return low + high;
  return share < 0.5 ? low + (high - low) * share : high - (high - low) * (1 - share);
}

// A position in a sorted sample: `share` of the way from the value at `rank` to the next value.
struct Place {
  std::size_t rank;
  double share;
};

// The places of the quantiles, which are the same for all samples without NaNs.
class Places {
 public:
  Places(const Quantiles& wanted, std::size_t n)
      : wanted_(wanted), n_(n), places_(wanted.fractions.size()) {}

  // `numbers` values are not NaN. `value_at` is asked for a rank, and then perhaps for the next.
  template <class ValueAt>
  void write(std::size_t numbers, ValueAt value_at, double* results, std::size_t step) {
    const bool is_nan = numbers == 0 || (numbers < n_ && !wanted_.skip_nans);
    if (!is_nan && numbers != numbers_) locate(numbers);
    for (const auto [rank, share] : places_) {
      const double low = is_nan ? std::numeric_limits<double>::quiet_NaN() : value_at(rank);
      *results = is_nan || share == 0 ? low : interpolate(low, value_at(rank + 1), share);
      results += step;
    }
  }

 private:
  void locate(std::size_t numbers) {
    const auto n = static_cast<double>(numbers_ = numbers);
    std::ranges::transform(wanted_.fractions, places_.begin(), [&](double fraction) {
      const double place = std::clamp(wanted_.method(n, fraction), 0.0, n - 1);
      const auto rank = static_cast<std::size_t>(place);
      return Place{rank, place - static_cast<double>(rank)};
    });
  }

  const Quantiles& wanted_;
  std::size_t n_, numbers_ = 0;
  std::vector<Place> places_;
};

// Finds the quantiles of a few samples at a time, in a copy of their keys.
class TileSelector {
 public:
  TileSelector(const Samples& samples, const Quantiles& wanted, std::size_t width)
      : decoder_(samples.codec),
        n_(samples.within.size()),
        key_bits_(8 * samples.codec.bytes),
        places_(wanted, n_),
        in_columns_(n_ <= std::min(longest_short_sample, 8 * width)),
        bisects_(wanted.fractions.size() <= 8),
        tile_(samples, in_columns_, width) {}

  void find(std::size_t first, std::size_t count, double* results, std::size_t step) {
    tile_.read(first, count);
    if (in_columns_) kernels<SelectKernels>().sort_columns(tile_.sample(0), n_);
    for (std::size_t k = 0; k < count; ++k) {
      if (in_columns_) {
        write_sorted(tile_.sample(k), keys_per_batch, results + k, step);
      } else if (bisects_) {
        write_bisected(tile_.sample(k), results + k, step);
      } else {
        sort_keys(tile_.sample(k), n_);
        write_sorted(tile_.sample(k), 1, results + k, step);
      }
    }
  }

 private:
  void write_sorted(const Key* sorted, std::size_t spacing, double* results, std::size_t step) {
    std::size_t numbers = n_;
    while (numbers > 0 && decoder_.is_nan(sorted[(numbers - 1) * spacing])) --numbers;
    const auto value_at = [&](std::size_t rank) { return decoder_.value(sorted[rank * spacing]); };
    places_.write(numbers, value_at, results, step);
  }

  void write_bisected(const Key* keys, double* results, std::size_t step) {
    const std::size_t padded = tile_.padded_length();
    const std::size_t numbers = decoder_.is_nan(last_key)
                                    ? kernels<SelectKernels>().count_below(keys, padded, last_key)
                                    : n_;
    Bisection bisection(keys, padded, key_bits_);
    const auto value_at = [&](std::size_t rank) { return decoder_.value(bisection.at(rank)); };
    places_.write(numbers, value_at, results, step);
  }

  KeyDecoder decoder_;
  std::size_t n_;
  int key_bits_;
  Places places_;
  bool in_columns_, bisects_;
  KeyTile tile_;
};

void find_by_counting(const Samples& samples, const Quantiles& wanted, std::size_t index,
                      double* results, std::size_t step) {
  const char* data = samples.data;
  samples.across.for_each_run(index, index + 1, [&](auto offset, auto, auto) { data += offset; });
  std::vector<Tally> tallies = tally(samples.codec, data, samples.within);
  if (std::isnan(samples.codec.to_double(tallies.back().code))) tallies.pop_back();
  std::size_t numbers = 0;
  for (Tally& each : tallies) each.count = numbers += each.count;
  const auto value_at = [&](std::size_t rank) {
    return samples.codec.to_double(
        std::ranges::upper_bound(tallies, rank, {}, &Tally::count)->code);
  };
  Places(wanted, samples.within.size()).write(numbers, value_at, results, step);
}

// Calls `find(first, count, results, step)` on `width` samples at a time, and rounds the results.
template <class Find>
Flags answer(const Samples& samples, std::size_t fractions, std::size_t begin, std::size_t end,
             std::size_t width, const Operand& out, Find find) {
  std::vector<double> results(fractions * width);
  Flags flags = 0;
  for (; begin < end; begin += width) {
    const std::size_t count = std::min(width, end - begin);
    find(begin, count, results.data(), width);
    for (std::size_t k = 0; k < fractions; ++k) {
      const Operand row{reinterpret_cast<char*>(&results[k * width]), sizeof(double),
                        Element::float64};
      flags |= convert(row, out.from(k * samples.across.size() + begin), count);
    }
  }
  return flags;
}

}  // namespace

Flags find_quantiles(const Samples& samples, const Quantiles& wanted, const Operand& out) {
  const std::size_t count = samples.across.size(), n = samples.within.size();
  const std::size_t fractions = wanted.fractions.size();
  if (n > longest_to_copy) {
    return answer(samples, fractions, 0, count, 1, out,
                  [&](std::size_t index, std::size_t, double* results, std::size_t step) {
                    find_by_counting(samples, wanted, index, results, step);
                  });
  }
  const std::size_t width = std::min({keys_per_batch, count, most_keys_in_tile / n});
  return for_each_range(samples, width, [&](std::size_t begin, std::size_t end) {
    TileSelector selector(samples, wanted, width);
    return answer(samples, fractions, begin, end, width, out,
                  [&](auto... arguments) { selector.find(arguments...); });
  });
}

}  // namespace narrowfloat::runtime
