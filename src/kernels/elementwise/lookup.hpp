// Applying a table of an operation's results. OperationKernels describes the entries.
#pragma once

#include "kernels/elementwise/interface.hpp"
#include "kernels/elementwise/word_table.hpp"
#include "kernels/stream.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// Plain loads: gather instructions are no faster on current processors, and far slower on some.
template <class Code, class Index>
NARROWFLOAT_INLINE Flags look_up(const std::uint32_t* table, void* to, std::size_t n, Index index) {
  std::uint32_t seen = 0;
  const auto one = [&](std::size_t i) NARROWFLOAT_BODY {
    const std::uint32_t entry = table[index(i)];
    seen |= entry;
    store(static_cast<Code*>(to) + i, static_cast<Code>(entry));
  };
  std::size_t i = 0;
  for (; i + 8 <= n; i += 8) {
#pragma GCC unroll 8
    for (std::size_t k = 0; k < 8; ++k) one(i + k);
  }
  for (; i < n; ++i) one(i);
  return seen >> 16;
}

template <bool backward>
Flags look_up_words_going(const std::uint32_t* table, const std::uint16_t* in, std::uint16_t* out,
                          std::size_t n) {
  using Code = std::uint16_t;
  using word_table::CodeRange;
  constexpr std::size_t block = 32;
  const auto* const packed = reinterpret_cast<const Code*>(table + word_table::packed_codes);
  const auto positive = load<CodeRange>(table + word_table::flagging_ranges);
  const auto negative = load<CodeRange>(table + word_table::flagging_ranges + 1);
  const auto with_flags = [&](std::size_t first, std::size_t count) NARROWFLOAT_BODY {
    return look_up<Code>(table, out + first, count,
                         [=](std::size_t i) { return load<Code>(in + first + i); });
  };

  Flags flags = 0;
  const std::size_t whole = n / block * block;
  for (std::size_t done = 0; done < whole; done += block) {
    const std::size_t first = backward ? whole - block - done : done;
    NeedsFallback may_flag;
    for (std::size_t i = first; i != first + block; i += lanes<Code>) {
      may_flag.if_greater(splat<U16>(positive.count), load<U16>(in + i) - positive.first);
      may_flag.if_greater(splat<U16>(negative.count), load<U16>(in + i) - negative.first);
    }
    if (may_flag) [[unlikely]] {
      flags |= with_flags(first, block);
      continue;
    }
#pragma GCC unroll 8
    for (std::size_t j = 0; j < block; j += 4) {
      const std::size_t i = first + (backward ? block - 4 - j : j);
      // Loads are the limit, so one fetches four inputs.
      const auto four = load<std::uint64_t>(in + i);
#pragma GCC unroll 4
      for (std::size_t k = 0; k < 4; ++k)
        store(out + i + k, load<Code>(packed + static_cast<Code>(four >> 16 * k)));
    }
  }
  return flags | with_flags(whole, n - whole);
}

inline Flags look_up_words(const std::uint32_t* table, const void* codes, void* to, std::size_t n) {
  const auto* const in = static_cast<const std::uint16_t*>(codes);
  auto* const out = static_cast<std::uint16_t*>(to);
  // A load waits for a recent store to the same place in any 4 KiB page. Going forward, every load
  // would if the output is just ahead in its page, which is where malloc often puts it.
  const std::size_t lead =
      reinterpret_cast<std::uintptr_t>(out) - reinterpret_cast<std::uintptr_t>(in);
  const bool trails_input = 0 - lead < n * sizeof *in;
  return (lead - 1) % 4096 < 256 && !trails_input ? look_up_words_going<true>(table, in, out, n)
                                                  : look_up_words_going<false>(table, in, out, n);
}

inline Flags look_up_pairs(const std::uint32_t* table, const void* first, const void* second,
                           void* to, std::size_t n) {
  const auto *low = static_cast<const std::uint8_t*>(first),
             *high = static_cast<const std::uint8_t*>(second);
  return look_up<std::uint8_t>(table, to, n,
                               [=](std::size_t i) { return low[i] + std::size_t{256} * high[i]; });
}

// Gathers the flags that bytes raise, by looking each up.
template <class Table>
class ByteFlags {
 public:
  NARROWFLOAT_INLINE explicit ByteFlags(const std::uint8_t* flags) : table_(flags) {}
  NARROWFLOAT_INLINE void add(U8 bytes) { raised_ |= table_(bytes); }
  NARROWFLOAT_INLINE Flags raised() const { return or_lanes(raised_); }

 private:
  Table table_;
  U8 raised_{};
};

// The same for AVX2, where a look-up is slow. Among the bytes with each top bit, it finds the range
// that could raise a new flag, and looks up only vectors that reach into one.
template <class Table>
class ScreenedByteFlags {
 public:
  NARROWFLOAT_INLINE explicit ScreenedByteFlags(const std::uint8_t* flags) : flags_(flags) {
    find_ranges();
  }

  NARROWFLOAT_INLINE void add(U8 bytes) {
    if (!any_greater(count_[0], bytes - first_[0]) && !any_greater(count_[1], bytes - first_[1]))
      return;
    const U8 found = Table(flags_)(bytes);
    if (!any_greater(found | raised_, splat<U8>(raised_))) return;
    raised_ |= or_lanes(found);
    find_ranges();
  }

  NARROWFLOAT_INLINE Flags raised() const { return raised_; }

 private:
  NARROWFLOAT_INLINE void find_ranges() {
    for (int top_bit : {0, 1}) {
      U8 firsts = ~U8{}, ends{};
      for (std::size_t i = 0; i < 128; i += vector_bytes) {
        const U8 places = lane_indices<U8>() + static_cast<std::uint8_t>(i);
        const U8 quiet = as<U8>((load<U8>(flags_ + 128 * top_bit + i) | raised_) == raised_);
        firsts = lane_min(firsts, places | quiet), ends = lane_max(ends, (places + 1) & ~quiet);
      }
      const auto first = fold_lanes(firsts, [](auto a, auto b) { return lane_min(a, b); });
      const auto end = fold_lanes(ends, [](auto a, auto b) { return lane_max(a, b); });
      first_[top_bit] = splat<U8>(first + 128 * top_bit);
      count_[top_bit] = splat<U8>(end == 0 ? 0 : end - first);
    }
  }

  const std::uint8_t* flags_;
  std::uint8_t raised_ = 0;
  U8 first_[2], count_[2];
};

template <class Table = ByteTable>
Flags look_up_bytes(const std::uint8_t* table, const std::uint8_t* flags, const void* codes,
                    void* to, std::size_t n) {
  if (!std::is_same_v<Table, FastByteTable> && uses<Feature::vbmi>())
    return look_up_bytes<FastByteTable>(table, flags, codes, to, n);
  const auto* in = static_cast<const std::uint8_t*>(codes);
  auto* out = static_cast<std::uint8_t*>(to);
  const Table results(table);
  std::conditional_t<vector_bytes == 32, ScreenedByteFlags<Table>, ByteFlags<Table>> seen(
      flags ? flags : table);
  const auto one_vector = [&](std::uint8_t* result, const std::uint8_t* from) NARROWFLOAT_BODY {
    const U8 indices = load<U8>(from);
    if (flags) seen.add(indices);
    store(result, results(indices));
  };
  std::size_t i = 0;
  for (; i + vector_bytes <= n; i += vector_bytes) one_vector(out + i, in + i);
  if (i < n) {
    one_vector(Padded<std::uint8_t, vector_bytes>(out + i, n - i, false).data(),
               Padded<const std::uint8_t, vector_bytes>(in + i, n - i).data());
  }
  return flags ? seen.raised() : 0;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
