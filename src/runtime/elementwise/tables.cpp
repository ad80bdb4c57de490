#include "runtime/elementwise/tables.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "kernels/elementwise/word_table.hpp"
#include "runtime/processor/dispatch.hpp"
#include "runtime/threads/per_thread.hpp"

namespace narrowfloat::runtime {
namespace {

// Appends the packed codes and the ranges of inputs that raise flags: see word_table.hpp.
void append_packed_codes(std::vector<std::uint32_t>& words) {
  std::vector<std::uint16_t> codes(words.begin(), words.end());
  word_table::CodeRange flagging[2];
  for (std::size_t input = 0; input < word_table::entries; ++input) {
    if (words[input] >> 16 == 0) continue;
    auto& [first, count] = flagging[input >> 15];
    if (count == 0) first = static_cast<std::uint16_t>(input);
    count = static_cast<std::uint16_t>(input - first + 1);
  }
  words.resize(word_table::end);
  std::memcpy(&words[word_table::packed_codes], codes.data(), codes.size() * sizeof codes[0]);
  std::memcpy(&words[word_table::flagging_ranges], flagging, sizeof flagging);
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
  } else if (indexing.inputs == 1) {
    append_packed_codes(table.words);
  }
  return table;
}

bool agrees_everywhere(WordKernel approximation, const std::vector<std::uint32_t>& words) {
  // Each input fills a whole vector: one unusual lane would send all the lanes to the table.
  std::array<std::uint16_t, 32> inputs, results;
  for (std::size_t code = 0; code < word_table::entries; ++code) {
    inputs.fill(static_cast<std::uint16_t>(code));
    const Flags flags = approximation(words.data(), inputs.data(), results.data(), inputs.size());
    if ((results[0] | flags << 16) != words[code]) return false;
  }
  return true;
}

// Identifies a table with fixed inputs: its operation, its format, and the values of those inputs.
struct FixedKey {
  const Operation* operation;
  const Codec* codec;
  std::optional<Element::Kind> kinds[max_operands] = {};
  std::uint64_t bits[max_operands] = {};

  FixedKey(const Operation& of, const Codec& in, std::span<const Operand> operands)
      : operation(&of), codec(&in) {
    for (std::size_t k = 0; k + 1 < operands.size(); ++k) {
      if (operands[k].stride != 0) continue;
      kinds[k] = operands[k].element.kind;
      std::memcpy(&bits[k], operands[k].data, std::min(operands[k].element.size(), sizeof bits[k]));
    }
  }

  bool operator==(const FixedKey&) const = default;
};

using LastFixed = std::optional<std::pair<FixedKey, ResultTable>>;

}  // namespace

Indexing::Indexing(std::span<const Operand> all, bool fix_broadcast) {
  for (std::size_t k = 0; k + 1 < all.size(); ++k) {
    if (fix_broadcast && all[k].stride == 0) continue;
    shifts[k] = bits;
    operands[inputs++] = all[k];
    bits += all[k].element.kind == Element::narrow ? 8 * int(all[k].size()) : 64;
  }
  operands[inputs] = all.back();
}

// Racing threads each build the table, and the first wins. A fork could leave a lock held for ever.
const ResultTable& kept_table(const Operation& operation, const NarrowFormat& format,
                              std::span<const Operand> operands) {
  auto& slot = format.tables[index_of(operation)].table;
  const ResultTable* table = slot.load(std::memory_order_acquire);
  if (table != nullptr) return *table;
  auto built = std::make_unique<ResultTable>(
      build(operation, format.codec, operands, Indexing(operands, false)));
  const WordKernel approximation =
      operation.approximation ? operation.approximation(format.codec) : nullptr;
  if (approximation && agrees_everywhere(approximation, built->words))
    built->approximation = approximation;
  return slot.compare_exchange_strong(table, built.get()) ? *built.release() : *table;
}

const ResultTable& table_fixing_inputs(const Operation& operation, const Codec& codec,
                                       std::span<const Operand> operands,
                                       const Indexing& indexing) {
  const FixedKey key(operation, codec, operands);
  LastFixed& last_fixed = per_thread<LastFixed>();
  if (!last_fixed || last_fixed->first != key)
    last_fixed.emplace(key, build(operation, codec, operands, indexing));
  return last_fixed->second;
}

std::size_t count_toward_fixed_table(const Operation& operation, const Codec& codec,
                                     std::span<const Operand> operands, std::size_t n) {
  thread_local std::optional<FixedKey> asked;
  thread_local std::size_t elements;
  const FixedKey key(operation, codec, operands);
  const LastFixed& last_fixed = per_thread<LastFixed>();
  if (last_fixed && last_fixed->first == key) {
    asked.reset();
    return SIZE_MAX;
  }
  elements = asked == key ? elements + n : n;
  asked = key;
  return elements;
}

Flags look_up(const ResultTable& table, const Indexing& indexing, std::size_t n,
              WordKernel approximation) {
  const OperationKernels& run = kernels<OperationKernels>();
  const auto kernel = [&](char* const* data, std::size_t count, std::size_t) {
    if (indexing.bits == 8) {
      const std::uint8_t* flags = table.byte_flags.empty() ? nullptr : table.byte_flags.data();
      return run.look_up_bytes(table.bytes.data(), flags, data[0], data[1], count);
    }
    return indexing.inputs == 1
               ? (approximation ? approximation : run.look_up_words)(table.words.data(), data[0],
                                                                     data[1], count)
               : run.look_up_pairs(table.words.data(), data[0], data[1], data[2], count);
  };
  return for_each_run({indexing.operands, indexing.inputs + 1}, indexing.inputs, n,
                      indexing.bits == 8 ? cost::streaming : cost::table, kernel);
}

}  // namespace narrowfloat::runtime
