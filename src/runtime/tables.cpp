#include "runtime/tables.hpp"

#include <algorithm>
#include <memory>
#include <numeric>

#include "runtime/dispatch.hpp"

namespace narrowfloat::runtime {
namespace {

// The inputs that index a table, and then the output.
struct Indexing {
  Operand operands[max_operands];
  int shifts[max_operands] = {-1, -1, -1, -1};  // of each input's code in the index; -1 if fixed
  std::size_t inputs = 0;
  int bits = 0;

  std::size_t entries() const { return std::size_t{1} << bits; }
};

Indexing index_by(std::span<const Operand> operands, bool fix_broadcast) {
  Indexing indexing;
  for (std::size_t k = 0; k + 1 < operands.size(); ++k) {
    if (fix_broadcast && operands[k].stride == 0) continue;
    indexing.shifts[k] = indexing.bits;
    indexing.operands[indexing.inputs++] = operands[k];
    indexing.bits += operands[k].element.kind == Element::narrow ? 8 * int(operands[k].size()) : 64;
  }
  indexing.operands[indexing.inputs] = operands.back();
  return indexing;
}

ResultTable build(const Operation& operation, const Codec& codec, std::span<const Operand> operands,
                  const Indexing& indexing) {
  constexpr std::size_t block = 256;
  const std::size_t inputs = operation.inputs.size();
  const bool sticky = needs_sticky(operation, operands);
  double blocks[max_operands][block];
  double* const values[] = {blocks[0], blocks[1], blocks[2], blocks[3]};

  ResultTable table;
  table.words.resize(indexing.entries());
  for (std::size_t first = 0; first < indexing.entries(); first += block) {
    for (std::size_t k = 0; k < inputs; ++k) {
      std::uint16_t codes[block];
      Operand source = operands[k];
      if (indexing.shifts[k] >= 0) {
        for (std::size_t i = 0; i < block; ++i) {
          codes[i] = static_cast<std::uint16_t>((first + i) >> indexing.shifts[k]);
        }
        source = {reinterpret_cast<char*>(codes), sizeof codes[0], codec};
      }
      read_doubles(source, values[k], block);
    }
    evaluate(operation, codec, values, values + inputs, block, sticky);
    for (std::size_t i = 0; i < block; ++i) {
      double arguments[max_operands];
      for (std::size_t k = 0; k < inputs; ++k) arguments[k] = values[k][i];
      const auto [code, flags] = round_result(codec, values[inputs][i], {arguments, inputs});
      table.words[first + i] = code | flags << 16;
    }
  }

  if (indexing.bits == 8) {
    table.bytes.assign(table.words.begin(), table.words.end());
    if (*std::max_element(table.words.begin(), table.words.end()) >> 16) {
      for (const std::uint32_t entry : table.words) table.byte_flags.push_back(entry >> 16 & 0xff);
    }
  }
  return table;
}

Flags look_up(const ResultTable& table, const Indexing& indexing, std::size_t n) {
  const OperationKernels& run = kernels<OperationKernels>();
  const auto kernel = [&](char* const* data, std::size_t count, std::size_t) {
    if (indexing.bits == 8) {
      const std::uint8_t* flags = table.byte_flags.empty() ? nullptr : table.byte_flags.data();
      return run.look_up_bytes(table.bytes.data(), flags, data[0], data[1], count);
    }
    return indexing.inputs == 1
               ? (table.approximation ? table.approximation : run.look_up_words)(
                     table.words.data(), data[0], data[1], count)
               : run.look_up_pairs(table.words.data(), data[0], data[1], data[2], count);
  };
  return for_each_run({indexing.operands, indexing.inputs + 1}, indexing.inputs, n,
                      indexing.bits == 8 ? cost::streaming : cost::table, kernel);
}

bool agrees_everywhere(WordKernel approximation, const std::vector<std::uint32_t>& words) {
  // One input to a call, or a neighbour that sends its vector to the table would hide its result.
  for (std::size_t code = 0; code < words.size(); ++code) {
    const auto input = static_cast<std::uint16_t>(code);
    std::uint16_t result;
    const Flags flags = approximation(words.data(), &input, &result, 1);
    if ((result | flags << 16) != words[code]) return false;
  }
  return true;
}

// Threads that race here each build the table and one keeps it: no lock to be left held by a fork.
const ResultTable* kept_table(const Operation& operation, const NarrowFormat& format,
                              std::span<const Operand> operands, const Indexing& indexing,
                              std::size_t n) {
  auto& [slot, elements_without] = format.tables[&operation - operations().data()];
  const ResultTable* table = slot.load(std::memory_order_acquire);
  if (table != nullptr) return table;
  // A call costs about as much as this many entries, whatever its length.
  constexpr std::size_t call_cost = 8;
  if ((elements_without += n + call_cost) < indexing.entries() / 2) return nullptr;
  auto built = std::make_unique<ResultTable>(build(operation, format.codec, operands, indexing));
  const WordKernel approximation =
      operation.approximation ? operation.approximation(format.codec) : nullptr;
  if (approximation && agrees_everywhere(approximation, built->words))
    built->approximation = approximation;
  return slot.compare_exchange_strong(table, built.get()) ? built.release() : table;
}

// Programs repeat calls such as x ** 3, so each thread keeps the last table of this kind.
const ResultTable& table_fixing_inputs(const Operation& operation, const Codec& codec,
                                       std::span<const Operand> operands,
                                       const Indexing& indexing) {
  struct Key {
    const Operation* operation;
    const Codec* codec;
    std::optional<Element::Kind> fixed_kinds[max_operands] = {};
    std::uint64_t fixed_bits[max_operands] = {};
    bool operator==(const Key&) const = default;
  } key{&operation, &codec};
  for (std::size_t k = 0; k + 1 < operands.size(); ++k) {
    if (indexing.shifts[k] >= 0) continue;
    key.fixed_kinds[k] = operands[k].element.kind;
    std::memcpy(&key.fixed_bits[k], operands[k].data,
                std::min(operands[k].element.size(), sizeof key.fixed_bits[k]));
  }
  thread_local std::optional<std::pair<Key, ResultTable>> last;
  if (!last || last->first != key) last.emplace(key, build(operation, codec, operands, indexing));
  return last->second;
}

}  // namespace

std::optional<Flags> apply_table(const Operation& operation, const NarrowFormat& format,
                                 std::span<const Operand> operands, std::size_t n) {
  if (operation.outputs != "x") return std::nullopt;

  // Building costs far more an entry than a single pass does an element.
  const bool has_single_pass =
      operation.single_pass && std::ranges::all_of(operands, [](auto& x) { return x.size() == 1; });
  const std::size_t payback = has_single_pass ? 128 : 3;
  const Indexing varying = index_by(operands, true);
  const bool any_fixed = varying.inputs + 1 < operands.size();
  if (any_fixed && varying.inputs == 1 && varying.bits <= 16 && n >= payback * varying.entries()) {
    return look_up(table_fixing_inputs(operation, format.codec, operands, varying), varying, n);
  }

  const Indexing all = index_by(operands, false);
  if (all.bits > 16) return std::nullopt;
  const ResultTable* table = kept_table(operation, format, operands, all, n);
  return table ? std::optional(look_up(*table, all, n)) : std::nullopt;
}

std::optional<Flags> convert_by_table(const Conversion& conversion, const Operand& from,
                                      const Operand& to, std::size_t n) {
  if (n < 32768 || from.size() != 1 || to.size() != 1 || to.element.kind == Element::boolean ||
      conversion.options.rounding == Rounding::stochastic) {
    return std::nullopt;
  }
  constexpr std::size_t entries = 256, group = 16;
  std::uint8_t codes[entries];
  std::iota(codes, codes + entries, 0);
  ResultTable table;
  table.bytes.resize(entries);
  const auto fill = [&](std::size_t first, std::size_t count) {
    return kernels<CastKernels>().convert(conversion, codes + first, &table.bytes[first], count, 0);
  };
  for (std::size_t first = 0; first < entries; first += group) {
    if (fill(first, group) == 0) continue;
    table.byte_flags.resize(entries);
    for (std::size_t i = first; i < first + group; ++i) {
      table.byte_flags[i] = static_cast<std::uint8_t>(fill(i, 1));
    }
  }
  return look_up(table, {.operands = {from, to}, .inputs = 1, .bits = 8}, n);
}

}  // namespace narrowfloat::runtime
