// Sources decode weights straight into registers, for products that read each weight once.
//
// `load(run, i)` gives one chunk: `vectors` float32 vectors for the elements from i on, in the
// source's `order`. The rest of a source finds its runs; DenseRuns shows how.
#pragma once

#include <array>

#include "kernels/matmul/multiply_add.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// Where a contiguous run of weights starts.
struct Row {
  const char* codes;
};

// Which element each place holds, in every `span` places. To arrange the activations once is
// cheaper than to shuffle every weight.
template <std::size_t span>
constexpr auto order_of(auto element_at) {
  std::array<std::uint8_t, span> order{};
  for (std::size_t place = 0; place != span; ++place)
    order[place] = static_cast<std::uint8_t>(element_at(place));
  return order;
}

// Each lane has `n` neighbouring elements, one in each of `n` vectors.
template <std::size_t n>
inline constexpr auto lane_by_lane = order_of<n * lanes<float>>(
    [](std::size_t place) { return place % lanes<float> * n + place / lanes<float>; });
inline constexpr auto in_order = lane_by_lane<1>;
inline constexpr auto even_then_odd = lane_by_lane<2>;

// Runs of weights that have no scales.
struct DenseRuns {
  using Run = Row;
  struct Room {};  // for what a run points to, other than the weights

  // The run of `length` weights at (line, depth).
  NARROWFLOAT_INLINE static Run run_at(const Factor& weights, std::size_t line, std::size_t depth,
                                       std::size_t /*length*/, Room&) {
    return {address_of(weights, line, depth)};
  }
  // The run's weights from `first` on, whose codes the caller will point elsewhere.
  static Run rest_of(Run run, std::size_t /*first*/, std::size_t /*length*/, Room&) { return run; }
  // Whether `move_on` can stand in for `run_at`. It takes a run some lines further. Here
  // the four runs before `line` are to become the four from it on.
  static bool can_move_on(const Run&, const Factor&, std::size_t /*line*/) { return true; }
  NARROWFLOAT_INLINE static void move_on(Run& run, const Factor& weights, std::size_t lines,
                                         std::size_t /*length*/) {
    run.codes += static_cast<std::ptrdiff_t>(lines) * weights.line_stride;
  }
  // How many neighbouring weights have one scale, and whether that may be several chunks.
  static constexpr bool has_long_blocks = true;
  NARROWFLOAT_INLINE static std::size_t scaled_alike(Run) { return std::size_t{1} << 32; }
  NARROWFLOAT_INLINE static float scale_of(Run, std::size_t /*i*/) { return 1; }
  // Tells the compiler what a run has in common with its neighbour, to save registers.
  NARROWFLOAT_INLINE static void share(Run&, const Run& /*neighbour*/) {}
};

// The number of elements that a source loads at a time.
template <class Source>
constexpr std::size_t chunk = Source::vectors * lanes<float>;

// Into the second-level cache, or the weights would push the activations out of the first.
NARROWFLOAT_INLINE void prefetch_far(const void* position, std::ptrdiff_t ahead) {
  const auto at = reinterpret_cast<std::uintptr_t>(position) + ahead;
  __builtin_prefetch(reinterpret_cast<const void*>(at), 0, 2);
}

template <class Source>
NARROWFLOAT_INLINE void prefetch_weights(Row row, std::size_t i, std::ptrdiff_t ahead) {
  if constexpr (Source::bits != 0)
    prefetch_far(row.codes + (Source::bits < 8 ? i / 2 : i * (Source::bits / 8)), ahead);
}

struct Float32Source : DenseRuns {
  static constexpr int bits = 32, vectors = 2;
  static constexpr auto order = in_order;
  NARROWFLOAT_INLINE std::array<F32, 2> load(Row row, std::size_t i) const {
    const Floats values = load_pair<F32>(row.codes + 4 * i);
    return {values.low, values.high};
  }
};

// For sources that first make bfloat16, two to a lane, with `pairs(row, i)`.
template <class Self>
struct FromPairs : DenseRuns {
  static constexpr auto order = even_then_odd;
  NARROWFLOAT_INLINE auto load(Row row, std::size_t i) const {
    const auto pairs = static_cast<const Self*>(this)->pairs(row, i);
    std::array<F32, Self::vectors> values;
    NARROWFLOAT_UNROLL
    for (std::size_t v = 0; v < pairs.size(); ++v) {
      const Floats both = split_bfloat16(pairs[v]);
      values[2 * v] = both.low, values[2 * v + 1] = both.high;
    }
    return values;
  }
};

struct Bfloat16Source : FromPairs<Bfloat16Source> {
  static constexpr int bits = 16, vectors = 2;
  NARROWFLOAT_INLINE std::array<U32, 1> pairs(Row row, std::size_t i) const {
    return {NARROWFLOAT_TARGET::load<U32>(row.codes + 2 * i)};
  }
};

struct HalfSource : DenseRuns {
  static constexpr int bits = 16, vectors = 2;
  static constexpr auto order = in_order;
  NARROWFLOAT_INLINE std::array<F32, 2> load(Row row, std::size_t i) const {
    const Floats values = load_half(reinterpret_cast<const std::uint16_t*>(row.codes) + i);
    return {values.low, values.high};
  }
};

// Any format of one byte whose values are bfloat16 values: a table for each byte of those.
class ByteSource : public FromPairs<ByteSource> {
 public:
  static constexpr int bits = 8, vectors = 4;

  explicit ByteSource(const Codec& codec) : ByteSource(tables_for(codec)) {}

  NARROWFLOAT_INLINE std::array<U32, 2> pairs(Row row, std::size_t i) const {
    const U8 codes = NARROWFLOAT_TARGET::load<U8>(row.codes + i);
    const Pair<U8> words = look_up_both(low_, high_, codes);
    return {as<U32>(words.low), as<U32>(words.high)};
  }

 private:
  struct Tables {
    const Codec* codec;  // lives as long as the process
    std::uint8_t low[256], high[256];
  };

  static const Tables& tables_for(const Codec& codec) {
    thread_local Tables recent[2];  // one for each factor
    if (recent[0].codec == &codec) return recent[0];
    if (recent[1].codec == &codec) return recent[1];
    Tables& tables = recent[0];
    recent[1] = tables;
    tables.codec = &codec;
    for (std::size_t first = 0; first < 256; first += step) {
      const Floats values = decode_fully(codec, lane_indices<U16>() + splat<U16>(first));
      const U16 words = narrow_upper(as<U32>(values.low), as<U32>(values.high));
      store_bytes(tables.low + first, words & 0xff);
      store_bytes(tables.high + first, words >> 8);
    }
    return tables;
  }

  explicit ByteSource(const Tables& tables) : low_(tables.low), high_(tables.high) {}

  FastByteTable low_, high_;
};

// Calls `visit` with the source for plain, contiguous weights, and says whether there is one.
template <class Visit>
bool with_source(const Factor& weights, Visit visit) {
  const Codec* codec = weights.element.codec;
  if (codec == nullptr) return visit(Float32Source{}), true;
  if (codec->format.reads_like(format_named("bfloat16"))) return visit(Bfloat16Source{}), true;
  if constexpr (has_half_conversion) {
    if (codec->format.reads_like(format_named("float16"))) return visit(HalfSource{}), true;
  }
  if constexpr (may_use<Feature::vbmi>) {
    if (uses<Feature::vbmi>() && codec->bytes == 1 && fits_bfloat16(weights))
      return visit(ByteSource(*codec)), true;
  }
  return false;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
