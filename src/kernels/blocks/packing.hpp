// Codes of 1, 2, 4 and 6 bits, between one a byte and densely packed.
#pragma once

#include "kernels/blocks/interface.hpp"
#include "simd/simd.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// Four 2-bit codes, one a byte, become the low byte of their lane.
NARROWFLOAT_INLINE U32 gather_pairs(U32 codes) {
  const U32 twos = codes & 0x03030303, fours = twos | twos >> 6;
  return (fours | fours >> 12) & 0xff;
}

// Likewise eight 1-bit codes.
NARROWFLOAT_INLINE U64 gather_bits(U64 codes) {
  const U64 ones = codes & 0x0101010101010101, twos = ones | ones >> 7, fours = twos | twos >> 14;
  return (fours | fours >> 28) & 0xff;
}

// The reverse of each.
NARROWFLOAT_INLINE U32 spread_pairs(U32 bytes) {
  const U32 fours = bytes | bytes << 12;
  return (fours | fours << 6) & 0x03030303;
}
NARROWFLOAT_INLINE U64 spread_bits(U64 bytes) {
  const U64 fours = bytes | bytes << 28, twos = fours | fours << 14;
  return (twos | twos << 7) & 0x0101010101010101;
}

inline void pack(const std::uint8_t* codes, std::uint8_t* packed, std::size_t n, int bits) {
  std::size_t i = 0;
  if (bits == 1) {
    for (; i + 4 * vector_bytes <= n; i += 4 * vector_bytes) {
      const auto part = [&](int k) { return gather_bits(load<U64>(codes + i + k * vector_bytes)); };
      store_bytes(packed + i / 8, narrow(narrow(part(0), part(1)), narrow(part(2), part(3))));
    }
  } else if (bits == 2) {
    for (; i + 2 * vector_bytes <= n; i += 2 * vector_bytes)
      store_bytes(packed + i / 4, narrow(gather_pairs(load<U32>(codes + i)),
                                         gather_pairs(load<U32>(codes + i + vector_bytes))));
  } else if (bits == 4) {
    for (; i + vector_bytes <= n; i += vector_bytes) {
      const U16 two = load<U16>(codes + i);
      store_bytes(packed + i / 2, (two & 0xf) | (two >> 4 & 0xf0));
    }
  } else if (bits == 6) {
    // Each store spills two bytes into the next group, which must exist.
    for (; i + vector_bytes + 4 <= n; i += vector_bytes) {
      const U32 codes4 = load<U32>(codes + i),
                twelves = (codes4 & 0x3f003f) | (codes4 >> 2 & 0xfc00fc0);
      const U64 eight = as<U64>((twelves & 0xfff) | (twelves >> 4 & 0xfff000));
      std::uint64_t groups[lanes<std::uint64_t>];
      store(groups, (eight & 0xffffff) | eight >> 32 << 24);
      for (std::size_t k = 0; k < lanes<std::uint64_t>; ++k)
        store(packed + i / 4 * 3 + 6 * k, groups[k]);
    }
  }
  packed += packed_bytes(i, bits);
  for (unsigned held = 0, count = 0; i < n || count > 0;) {
    for (; count < 8 && i < n; count += bits) held |= (codes[i++] & ((1u << bits) - 1)) << count;
    *packed++ = static_cast<std::uint8_t>(held);
    held >>= 8;
    count -= lane_min(count, 8u);
  }
}

inline void unpack(const std::uint8_t* packed, std::uint8_t* codes, std::size_t n, int bits) {
  std::size_t i = 0;
  if (bits == 1) {
    for (; i + 2 * vector_bytes <= n; i += 2 * vector_bytes) {
      const auto [low, high] = widen(load_bytes_wide(packed + i / 8));
      store(codes + i, spread_bits(low));
      store(codes + i + vector_bytes, spread_bits(high));
    }
  } else if (bits == 2) {
    for (; i + vector_bytes <= n; i += vector_bytes)
      store(codes + i, spread_pairs(load_bytes_wide(packed + i / 4)));
  } else if (bits == 4) {
    for (; i + vector_bytes <= n; i += vector_bytes) {
      const U16 two = load_bytes(packed + i / 2);
      store(codes + i, (two | two << 4) & 0x0f0f);
    }
  } else if (bits == 6) {
    for (; i + vector_bytes + 4 <= n; i += vector_bytes) {
      const U64 eight = [&]<std::size_t... k>(std::index_sequence<k...>) {
        return U64{load<std::uint64_t>(packed + i / 4 * 3 + 6 * k)...};
      }(std::make_index_sequence<lanes<std::uint64_t>>{});
      const U32 four = as<U32>((eight & 0xffffff) | eight >> 24 << 32);
      const U32 twelves = (four & 0xfff) | (four << 4 & 0xfff0000);
      store(codes + i, (twelves & 0x3f003f) | (twelves << 2 & 0x3f003f00));
    }
  }
  packed += packed_bytes(i, bits);
  for (unsigned held = 0, count = 0; i < n; held >>= bits, count -= bits) {
    if (count < static_cast<unsigned>(bits)) held |= unsigned{*packed++} << count, count += 8;
    codes[i++] = static_cast<std::uint8_t>(held & ((1u << bits) - 1));
  }
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
