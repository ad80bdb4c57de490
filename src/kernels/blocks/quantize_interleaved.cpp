// Quantises to any interleaved layout, from its `Choices`. It finds the best scaling for each
// group, then each block's float16s, then the multiples that come nearest, and last the codes.
#include "kernels/blocks/group_search.hpp"
#include "kernels/blocks/interleaved.hpp"
#include "simd/square.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

constexpr std::size_t width = lanes<float>, most_groups = run / 16;

// The elements that a search takes a group's furthest value to. Without an offset, the negative
// side has more room, so most trials go there.
class Trials {
 public:
  explicit Trials(const Choices& choices) {
    const auto least = static_cast<float>(choices.least_code),
               most = static_cast<float>(choices.most_code);
    if (choices.values) {
      add(least, 9, 3, 1), add(most, -9, 1, 1);
    } else if (least > -8) {
      add(least, 0.3f, 2, 3);
    } else {
      add(least, 0.15f - least / 100, 7, 4), add(most, -0.3f, 1, 1);
    }
  }

  operator std::span<const float>() const { return {elements_, count_}; }

 private:
  void add(float end, float inward, int steps_in, int steps_out) {
    for (int k = -steps_out; k <= steps_in; ++k)
      elements_[count_++] = end + static_cast<float>(k) * inward;
  }

  float elements_[16];
  std::size_t count_ = 0;
};

template <class Grid>
class RunQuantizer {
 public:
  RunQuantizer(const Quantization& how, const Grid& grid)
      : how_(how), layout_(*how.scheme.layout), choices_(layout_.choices), grid_(grid) {}

  Flags operator()(const RowPart& part, const ScaledRow& row) {
    blocks_ = row.packed + part.first / layout_.weights * layout_.bytes;
    count_ = divide_up(part.count, layout_.weights) * layout_.weights;
    flags_ = convert({part.element, Element::float32}, part.values, values_, part.count);
    std::fill(values_ + part.count, values_ + run, 0.0f);
    if (how_.scales != Scales::kept) choose_scalings(part.first);
    if (is_plain()) {
      round_plainly();
    } else {
      round_to_nearest();
    }
    for (std::size_t i = 0; i < count_; i += layout_.weights)
      layout_.pack_codes({codes_ + i, nullptr, nullptr}, block_of(i));
    return flags_;
  }

 private:
  // ggml's simplest types have a rule of their own, whose bytes we give by default.
  bool is_plain() const {
    return how_.scales == Scales::computed && !choices_.has_multiples() && !choices_.values;
  }
  std::uint8_t* block_of(std::size_t i) const {
    return blocks_ + i / layout_.weights * layout_.bytes;
  }
  std::size_t group_count() const { return count_ / choices_.group; }
  Groups groups_from(std::size_t g) const {
    const std::size_t first = g * choices_.group / width;
    return {turned_values_ + first, turned_importance_ + first, choices_.group};
  }

  // Gives each group a lane.
  void turn(const float* from, F32* to) const {
    const std::size_t length = choices_.group;
    for (std::size_t i = 0; i < count_; i += width * length) {
      for (std::size_t j = 0; j < length; j += width) {
        U32 square[width];
        for (std::size_t g = 0; g < width; ++g) square[g] = load<U32>(from + i + g * length + j);
        transpose(square);
        for (std::size_t k = 0; k < width; ++k) to[i / width + j + k] = as<F32>(square[k]);
      }
    }
  }

  void read_importance(std::size_t first) {
    const std::span<const float> row = how_.importance;
    if (row.empty()) return void(std::fill_n(turned_importance_, run / width, splat<F32>(1)));
    alignas(64) float importance[run];
    for (std::size_t i = 0; i < run; i += 32)
      std::copy_n(&row[(first + i) % row.size()], 32, importance + i);
    turn(importance, turned_importance_);
  }

  Scaling best_scaling(Groups groups, const Extremes& found) const {
    const auto most = static_cast<float>(choices_.most_code);
    const bool searches = !is_plain() && (how_.scales != Scales::given || choices_.has_multiples());
    if constexpr (std::is_same_v<Grid, IntegerGrid>) {
      if (layout_.has_offsets && !searches) return {(found.high - found.low) / most, found.low};
      if (layout_.has_offsets) {
        const float most_offset = choices_.has_multiples() ? 0 : float32_max;
        return search_scale_and_offset(grid_, groups, lane_min(found.low, splat<F32>(most_offset)),
                                       found.high, most_offset);
      }
    }
    if (searches) {
      // A value too large to square is also too large for any float16 scale.
      const F32 scale = search_scale(grid_, groups, found.furthest, trials_);
      return {lane_max(found.furthest, -found.furthest) > 0x1p40f ? found.furthest : scale, F32{}};
    }
    if (choices_.least_code == -choices_.most_code)
      return {as<F32>(as<U32>(found.furthest) & Float32::magnitude) / most, F32{}};
    return {found.furthest / static_cast<float>(choices_.least_code), F32{}};
  }

  void choose_scalings(std::size_t first) {
    turn(values_, turned_values_);
    if (!is_plain()) read_importance(first);
    bool is_finite = true;
    for (std::size_t g = 0; g < group_count(); g += width) {
      const Extremes found = extremes_of(groups_from(g));
      const Scaling best = best_scaling(groups_from(g), found);
      store(scales_ + g, found.spoiler == 0 ? best.scale : found.spoiler),
          store(offsets_ + g, best.offset);
      is_finite &= !any_greater(as<U32>(found.spoiler != 0), U32{});
    }
    if (!is_finite && std::any_of(values_, values_ + count_, [](float x) { return std::isinf(x); }))
      flags_ |= flag::invalid;

    alignas(64) float units[most_groups] = {}, offset_units[most_groups] = {};
    const std::size_t at = choices_.scale_at;
    const int far_end =
        choices_.least_multiple < 0 ? choices_.least_multiple : choices_.most_multiple;
    write_units(scales_, static_cast<float>(far_end), at, how_.scales == Scales::given, units);
    const float offset_sign = choices_.has_multiples() ? -1 : 1;
    if (layout_.has_offsets)
      write_units(offsets_, offset_sign * static_cast<float>(far_end), at + 2, false, offset_units);
    if (choices_.has_multiples()) choose_multiples(units, offset_units);
  }

  // Writes the float16 of each block of which the furthest of `wanted` is the `multiple`, and gives
  // its value for each group.
  void write_units(const float* wanted, float multiple, std::size_t at, bool is_given,
                   float* units) {
    const std::size_t each = layout_.weights / choices_.group, blocks = count_ / layout_.weights;
    float exact[most_groups]{};
    for (std::size_t b = 0; b < blocks; ++b) {
      float furthest = wanted[b * each];
      for (std::size_t g = 1; g < each && furthest == furthest; ++g) {
        if (!(std::abs(wanted[b * each + g]) <= std::abs(furthest)))
          furthest = wanted[b * each + g];
      }
      const bool keeps = is_given && furthest == furthest;
      exact[b] = keeps ? read_half(blocks_ + b * layout_.bytes + at) : furthest / multiple;
    }
    std::uint16_t halves[most_groups];
    flags_ |= convert({Element::float32, float16}, exact, halves, blocks);
    for (std::size_t b = 0; b < blocks; ++b) {
      std::uint8_t* const place = blocks_ + b * layout_.bytes + at;
      store(place, halves[b]);
      if (each > 1) std::fill_n(units + b * each, each, read_half(place));
    }
  }

  // Tries the multiples on both sides of each group's best scale, and likewise of its offset.
  void choose_multiples(const float* units, const float* offset_units) {
    const IntegerGrid range{static_cast<float>(choices_.least_multiple),
                            static_cast<float>(choices_.most_multiple)};
    std::uint8_t multiples[most_groups], offset_multiples[most_groups];
    for (std::size_t g = 0; g < group_count(); g += width) {
      const F32 unit = load<F32>(units + g), offset_unit = -load<F32>(offset_units + g);
      const F32 wanted = load<F32>(scales_ + g) * reciprocal_or_zero(unit);
      const F32 wanted_offset = load<F32>(offsets_ + g) * reciprocal_or_zero(offset_unit);
      Scaling best{range(wanted), range(wanted_offset)};
      F32 least_error = splat<F32>(float32_max);
      for (int k = 0; k < (layout_.has_offsets ? 6 : 2); ++k) {
        const Scaling trial{range(wanted + (k % 2 ? 0.5f : -0.5f)),
                            range(wanted_offset + static_cast<float>(k / 2 - 1))};
        const F32 error =
            squared_error(grid_, groups_from(g), {trial.scale * unit, trial.offset * offset_unit});
        best.take_where(error < least_error, trial);
        least_error = lane_min(error, least_error);
      }
      store_bytes_of(range.code_of(best.scale), multiples + g);
      store_bytes_of(range.code_of(best.offset), offset_multiples + g);
    }
    for (std::size_t i = 0, g = 0; i < count_; i += layout_.weights, g = i / choices_.group)
      layout_.pack_multiples({nullptr, multiples + g, offset_multiples + g}, block_of(i));
  }

  NARROWFLOAT_INLINE static void store_bytes_of(I32 codes, std::uint8_t* to) {
    const U16 words = narrow(as<U32>(codes), as<U32>(codes));
    const U8 bytes = narrow(words, words);
    std::memcpy(to, &bytes, width);
  }

  // With the scalings as the decoder will read them.
  void round_to_nearest() {
    for (std::size_t first = 0; first < count_; first += Unpacked::most) {
      const std::size_t count = std::min(Unpacked::most, count_ - first);
      Unpacked unpacked{};
      layout_.unpack(nullptr, block_of(first), count, unpacked);
      for (std::size_t g = 0; g < Unpacked::most / 16; g += width)
        store(unpacked.scales + g, reciprocal_or_zero(load<F32>(unpacked.scales + g)));
      for (std::size_t i = 0; i < count; i += width) {
        const F32 x = load<F32>(values_ + first + i) - unpacked.offsets[i / 16];
        store_bytes_of(grid_.code_of(x * unpacked.scales[i / 16]), codes_ + first + i);
      }
    }
  }

  // With the scalings before they were rounded. Ties go up, or in Q8_0 away from zero.
  void round_plainly() {
    const auto least = static_cast<float>(choices_.least_code),
               most = static_cast<float>(choices_.most_code);
    for (std::size_t g = 0; g < group_count(); g += width)
      store(scales_ + g, reciprocal_or_zero(load<F32>(scales_ + g)));
    for (std::size_t i = 0; i < count_; i += width) {
      F32 x = (load<F32>(values_ + i) - offsets_[i / 32]) * scales_[i / 32];
      if (least == -most) {
        const F32 whole =
            __builtin_convertvector(__builtin_convertvector(clamped(x, least, most), I32), F32);
        x = whole - least + (x - whole >= 0.5f ? 1 : x - whole <= -0.5f ? -1 : F32{});
      } else {
        x += 0.5f - least;
      }
      store_bytes_of(__builtin_convertvector(clamped(x, 0, most - least), I32), codes_ + i);
    }
  }

  const Quantization& how_;
  const BlockLayout& layout_;
  const Choices& choices_;
  const Grid grid_;
  const Trials trials_{choices_};

  std::uint8_t* blocks_;
  std::size_t count_;  // of weights, in whole blocks
  Flags flags_;
  alignas(64) float values_[run], scales_[most_groups], offsets_[most_groups];
  F32 turned_values_[run / width], turned_importance_[run / width];
  std::uint8_t codes_[run];
};

}  // namespace

Flags quantize_interleaved(const Quantization& how, const RowPart& whole, const ScaledRow& row) {
  return with_grid(how.scheme.layout->choices, [&](const auto& grid) {
    RunQuantizer quantize_run(how, grid);
    return for_each_run(whole, [&](const RowPart& part) { return quantize_run(part, row); });
  });
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
