#include "runtime/select/samples.hpp"

#include <cstring>

#include "kernels/cast/transpose.hpp"
#include "runtime/processor/dispatch.hpp"
#include "runtime/select/sort.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::runtime {
namespace {

template <class Code>
void copy_run(const Code* from, std::ptrdiff_t from_step, Key* to, std::size_t n) {
  if (from_step == 1) return void(std::copy_n(from, n, to));
#pragma GCC unroll 8
  for (std::size_t i = 0; i < n; ++i)
    to[i] = static_cast<Key>(from[static_cast<std::ptrdiff_t>(i) * from_step]);
}

// The steps count keys, not bytes. The source's elements must be as wide as a key.
void transpose(const void* from, std::ptrdiff_t from_step, void* to, std::ptrdiff_t to_step,
               std::size_t rows, std::size_t columns) {
  constexpr std::ptrdiff_t size = sizeof(Key);
  kernels<TransposeKernels>().transpose(
      {static_cast<const char*>(from), static_cast<char*>(to), from_step * size, to_step * size,
       static_cast<std::ptrdiff_t>(rows), static_cast<std::ptrdiff_t>(columns)},
      size);
}

}  // namespace

KeyTile::KeyTile(const Samples& samples, bool in_columns, std::size_t width)
    : samples_(samples),
      next_sample_(in_columns ? 1 : (samples.within.size() + keys_per_batch - 1) & -keys_per_batch),
      next_key_(in_columns ? keys_per_batch : 1),
      keys_(in_columns ? keys_per_batch * samples.within.size() : width * next_sample_) {}

template <class Code>
void KeyTile::copy_codes(const char* data, std::size_t first, std::size_t count) {
  constexpr std::ptrdiff_t size = sizeof(Code);
  const std::ptrdiff_t across = samples_.across.innermost().stride / size;
  const std::ptrdiff_t within = samples_.within.innermost().stride / size;
  const auto copy_block = [&](std::ptrdiff_t offset, std::size_t index, std::size_t length) {
    const auto* from = reinterpret_cast<const Code*>(data + offset);
    Key* to = sample(first) + index * next_key_;
    if (next_sample_ == 1 && within == 1 && size == sizeof(Key) && length >= 8) {
      transpose(from, across, to, keys_per_batch, count, length);
    } else if (next_sample_ == 1) {
      for (std::size_t i = 0; i < length; ++i, from += within, to += next_key_) {
        if (across == 1 && count == keys_per_batch) {
          __builtin_prefetch(from + 2 * keys_per_batch, 0, 2);  // for a later tile
          size == sizeof(Key) ? void(std::memcpy(to, from, keys_per_batch * sizeof(Code)))
                              : copy_run(from, 1, to, keys_per_batch);
        } else {
          copy_run(from, across, to, count);
        }
      }
    } else {
      for (std::size_t k = 0; k < count; ++k, from += across, to += next_sample_)
        copy_run(from, within, to, length);
    }
  };
  // Strided samples are copied in short pieces, so that the next sample finds its lines in cache.
  const std::size_t n = samples_.within.size(), piece = within == 1 ? n : 128;
  for (std::size_t begin = 0; begin < n; begin += piece)
    samples_.within.for_each_run(begin, std::min(n, begin + piece), copy_block);
}

void KeyTile::read(std::size_t first, std::size_t count, bool descending) {
  samples_.across.for_each_run(first, first + count, [&](auto offset, auto index, auto length) {
    const char* const data = samples_.data + offset;
    samples_.codec.bytes == 1 ? copy_codes<std::uint8_t>(data, index - first, length)
                              : copy_codes<std::uint16_t>(data, index - first, length);
  });
  kernels<SelectKernels>().make_keys(samples_.codec, descending, keys_.data(), keys_.size());
  for (std::size_t k = 0; next_key_ == 1 && k < count; ++k)
    std::fill(sample(k) + samples_.within.size(), sample(k) + next_sample_, last_key);
}

Flags for_each_range(const Samples& samples, std::size_t width,
                     FunctionRef<Flags(std::size_t, std::size_t)> task) {
  constexpr double cost_each = 0.6;
  constexpr std::size_t keys_a_task = 1 << 17;
  const std::size_t count = samples.across.size(), n = samples.within.size();
  const std::size_t share = (keys_a_task / (width * n) + 1) * width;
  const std::size_t threads = threads_worth(cost_each * static_cast<double>(count * n));
  return parallel_for((count + share - 1) / share, threads, [&](std::size_t k) {
    return task(k * share, std::min(count, (k + 1) * share));
  });
}

void find_extremes(const Samples& samples, bool least, std::ptrdiff_t* places) {
  for_each_range(samples, keys_per_batch, [&](std::size_t begin, std::size_t end) {
    KeyTile tile(samples, true, keys_per_batch);
    for (; begin < end; begin += keys_per_batch) {
      const std::size_t count = std::min(keys_per_batch, end - begin);
      std::int16_t found[keys_per_batch];
      tile.read(begin, count, least);
      kernels<SelectKernels>().find_greatest(tile.sample(0), samples.within.size(), found);
      std::copy_n(found, count, places + begin);
    }
    return Flags{0};
  });
}

void sort_short_rows(const Samples& rows, bool stable) {
  const std::size_t n = rows.within.size();
  for_each_range(rows, keys_per_batch, [&](std::size_t begin, std::size_t end) {
    alignas(64) Key tile[longest_row_to_sort * keys_per_batch];
    for (; begin < end; begin += keys_per_batch) {
      const std::size_t count = std::min(keys_per_batch, end - begin);
      Key* const codes = reinterpret_cast<Key*>(const_cast<char*>(rows.data)) + begin * n;
      if (count < keys_per_batch) std::fill_n(tile, n * keys_per_batch, Key{0});
      transpose(codes, static_cast<std::ptrdiff_t>(n), tile, keys_per_batch, count, n);
      if (kernels<SelectKernels>().sort_columns_of_codes(rows.codec, tile, n)) {
        transpose(tile, keys_per_batch, codes, static_cast<std::ptrdiff_t>(n), n, count);
      } else {
        for (std::size_t k = 0; k < count; ++k) sort(rows.codec, codes + k * n, n, {stable, false});
      }
    }
    return Flags{0};
  });
}

}  // namespace narrowfloat::runtime
