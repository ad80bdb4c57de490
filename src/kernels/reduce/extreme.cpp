// Where the greatest or the least element is, found on the codes.
#include "kernels/codec/fast_codec.hpp"
#include "kernels/codec/order.hpp"
#include "kernels/reduce/candidates.hpp"
#include "kernels/reduce/interface.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

template <class Code>
Extreme extreme_of(const Codec& codec, Fold fold, const Code* codes, std::size_t n) {
  using V = Vector<Code>;
  constexpr std::size_t width = lanes<Code>, run = 128 * width;
  const bool nan_wins = fold == Fold::maximum || fold == Fold::minimum;
  const Order<V> order(codec, fold == Fold::minimum || fold == Fold::fmin,
                       !nan_wins && codec.format.has_nan());
  const V nan_key = nan_wins ? ~V{} : V{};
  const auto keys_of = [&](V vector) NARROWFLOAT_BODY {
    return order.is_nan(vector) ? nan_key : order.key(vector);
  };
  const auto keys_at = [&](const Code* at)
                           NARROWFLOAT_BODY { return prefetch(at), keys_of(load<V>(at)); };
  const auto greatest = [](V keys) {
    return fold_lanes(keys, [](auto a, auto b) { return lane_max(a, b); });
  };

  // A last, short vector is read so as to overlap the one before it, or from a padded copy.
  Padded<const Code, width> padded(codes, lane_min(n, width));
  if (n < width) codes = padded.data(), n = width;

  // A NaN that is to be skipped, or a bit that the format ignores, could hide the true candidate.
  const bool has_candidates =
      codec.format.bits() == 8 * sizeof(Code) && (nan_wins || !codec.format.has_nan());
  V best{};
  // In a short row the second pass below would be half the work, so each lane notes its place.
  if (sizeof(Code) > 1 && n <= (has_candidates ? 32 : 64) * width) {
    V places{}, here{};
    const auto see = [&](std::size_t at, V place) NARROWFLOAT_BODY {
      const V keys = keys_at(codes + at);
      places = keys > best ? place : places;
      best = lane_max(best, keys);
    };
    for (std::size_t i = 0; i + width < n; i += width, here += splat<V>(width)) see(i, here);
    see(n - width, splat<V>(n - width));
    const Code key = greatest(best);
    const V countdown = best == splat<V>(key) ? splat<V>(n) - places - lane_indices<V>() : V{};
    return {key, n - greatest(countdown)};
  }

  const auto best_keys = [&](const Code* from, std::size_t count) NARROWFLOAT_BODY {
    if (has_candidates) {
      const Candidates<Code> seen = candidates_of(from, count);
      return lane_max(lane_max(keys_of(as<V>(seen.signed_max)), keys_of(as<V>(seen.signed_min))),
                      lane_max(keys_of(seen.max), keys_of(seen.min)));
    }
    V keys = keys_at(from + count - width);
    for (std::size_t i = 0; i + width < count; i += width) keys = lane_max(keys, keys_at(from + i));
    return keys;
  };
  std::size_t best_run = 0;
  for (std::size_t next = 0; next < n; next += run) {
    const std::size_t start = lane_min(next, n - width);
    const V keys = best_keys(codes + start, lane_min(run, n - start));
    if (any_greater(keys, best)) best = splat<V>(greatest(keys)), best_run = start;
  }

  // Most vectors are passed over without making their keys, since they lack the best magnitude.
  std::size_t i = best_run;
  const V magnitude_mask = splat<V>(codec.magnitude_mask);
  const V origins[] = {order.key(V{}), order.key(splat<V>(codec.sign_mask))};
  const V upper = lane_max(origins[0], origins[1]), lower = lane_min(origins[0], origins[1]);
  const V wanted = best >= upper ? best - upper : lower - best;
  const bool is_number = !codec.format.has_nan() || best[0] != nan_key[0];
  for (;; i += width) {
    for (; is_number && i + 2 * width <= n; i += 2 * width) {
      const auto [first, second] = load_pair<V>(codes + i);
      const auto match =
          ((first & magnitude_mask) == wanted) | ((second & magnitude_mask) == wanted);
      if (any_greater(as<V>(match), V{})) break;
    }
    const std::size_t at = lane_min(i, n - width);
    const V countdown = keys_at(codes + at) == best ? splat<V>(width) - lane_indices<V>() : V{};
    if (any_greater(countdown, V{})) return {best[0], at + width - greatest(countdown)};
  }
}

Extreme extreme(const Codec& codec, Fold fold, const void* codes, std::size_t n) {
  return with_code_type(codec, [&]<class Code>(Code) {
    return extreme_of(codec, fold, static_cast<const Code*>(codes), n);
  });
}

constexpr ExtremeKernels extreme_kernels{extreme};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(ExtremeKernels, NARROWFLOAT_TARGET::extreme_kernels);
}
