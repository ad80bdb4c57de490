#include "runtime/tables.hpp"

#include <algorithm>
#include <memory>
#include <optional>

#include "runtime/dispatch.hpp"

namespace narrowfloat::runtime {
namespace {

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

// Threads that race here each build the table and one keeps it: no lock to be left held by a fork.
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
