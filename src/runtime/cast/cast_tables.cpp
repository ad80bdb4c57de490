#include "runtime/cast/cast_tables.hpp"

#include <numeric>

#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::runtime {
namespace {

// Identifies an Element by value, so that a cached entry can outlive the Element's codec.
struct ElementKey {
  Element::Kind kind;
  std::uint8_t bits;
  Format format;

  static ElementKey of(const Element& element) {
    return {element.kind, element.bits, element.codec ? element.codec->format : Format{}};
  }
  bool matches(const Element& element) const {
    return kind == element.kind && bits == element.bits &&
           (!element.codec || format.behaves_like(element.codec->format));
  }
};

struct Entry {
  ElementKey from{}, to{};
  RoundingOptions options;
  std::size_t elements = 0;
  bool is_filled = false;
  CastTable table{};
};

Entry& entry_for(const Conversion& conversion) {
  constexpr std::size_t capacity = 8;
  thread_local struct {
    Entry entries[capacity];
    std::size_t oldest = 0;
  } recent;
  for (Entry& entry : recent.entries) {
    if (entry.from.matches(conversion.from) && entry.to.matches(conversion.to) &&
        entry.options == conversion.options)
      return entry;
  }
  Entry& entry = recent.entries[recent.oldest++ % capacity];
  entry.from = ElementKey::of(conversion.from), entry.to = ElementKey::of(conversion.to);
  entry.options = conversion.options, entry.elements = 0, entry.is_filled = false;
  return entry;
}

void fill(CastTable& table, const Conversion& conversion) {
  constexpr std::size_t entries = CastTable::entries, group = 16;
  const std::size_t size = conversion.to.size();
  std::uint8_t codes[entries], results[2 * entries];
  std::iota(codes, codes + entries, 0);
  const auto convert = [&](std::size_t first, std::size_t count) {
    return kernels<CastKernels>().convert(conversion, codes + first, results + first * size, count,
                                          0);
  };
  table = {};
  for (std::size_t first = 0; first < entries; first += group) {
    if (convert(first, group) == 0) continue;
    table.raises = true;
    for (std::size_t i = first; i < first + group; ++i)
      table.flags[i] = static_cast<std::uint8_t>(convert(i, 1));
  }
  for (std::size_t i = 0; i < entries; ++i)
    table.low[i] = results[i * size], table.high[i] = results[i * size + size - 1];
}

}  // namespace

std::size_t count_toward_table(const Conversion& conversion, std::size_t n) {
  return entry_for(conversion).elements += n;
}

const CastTable& table_for(const Conversion& conversion) {
  Entry& entry = entry_for(conversion);
  if (!entry.is_filled) fill(entry.table, conversion);
  entry.is_filled = true;
  return entry.table;
}

}  // namespace narrowfloat::runtime
