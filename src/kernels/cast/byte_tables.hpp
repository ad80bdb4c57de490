// Casts from elements of one byte, by looking each up.
#pragma once

#include "kernels/cast/interface.hpp"
#include "kernels/elementwise/lookup.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// With fewer registers, two look-ups take longer than decoding and rounding.
inline constexpr std::size_t widest_looked_up = vector_registers == 32 ? 2 : 1;

template <class Table = ByteTable>
Flags look_up_cast(const CastTable& table, std::size_t size, const void* from, void* to,
                   std::size_t n) {
  if (size == 1) return look_up_bytes(table.low, table.raises ? table.flags : nullptr, from, to, n);
  if (!std::is_same_v<Table, FastByteTable> && uses<Feature::vbmi>())
    return look_up_cast<FastByteTable>(table, size, from, to, n);
  const auto* in = static_cast<const std::uint8_t*>(from);
  const Table low(table.low), high(table.high), flags(table.flags);
  U8 raised{};
  const bool raises = table.raises;
  const auto one_vector = [&](std::uint16_t* out, const std::uint8_t* codes) NARROWFLOAT_BODY {
    const U8 indices = load<U8>(codes);
    if (raises) raised |= flags(indices);
    store(out, look_up_both(low, high, indices));
  };
  auto* const out = static_cast<std::uint16_t*>(to);
  const auto part = [&](std::size_t first, std::size_t count) NARROWFLOAT_BODY {
    one_vector(Padded<std::uint16_t, vector_bytes>(out + first, count, false).data(),
               Padded<const std::uint8_t, vector_bytes>(in + first, count).data());
  };
  // A store that straddles two cache lines costs as much as two.
  std::size_t i = lane_min(n, -reinterpret_cast<std::uintptr_t>(to) % vector_bytes / 2);
  if (i != 0) part(0, i);
  for (; i + vector_bytes <= n; i += vector_bytes) one_vector(out + i, in + i);
  if (i < n) part(i, n - i);
  return or_lanes(raised);
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
