// A format as the running program holds it: its codec, and the tables built for it so far.
#pragma once

#include <array>
#include <atomic>
#include <cstring>
#include <narrowfloat/codec.hpp>
#include <string>
#include <vector>

#include "kernels/elementwise/interface.hpp"

namespace narrowfloat::runtime {

inline constexpr std::size_t max_operations = 128;

// Every result of one operation, in the layouts that OperationKernels describes.
struct ResultTable {
  std::vector<std::uint32_t> words;
  std::vector<std::uint8_t> bytes, byte_flags;
  WordKernel approximation = nullptr;  // set only if it matched the table on every input
};

// Lives as long as the process.
class NarrowFormat {
  const std::string name_;

  static Format renamed(Format format, const std::string& name) {
    format.name = name.c_str();
    return format;
  }

 public:
  explicit NarrowFormat(const Format& format) : name_(format.name), codec(renamed(format, name_)) {}

  const Codec codec;
  const Codec unflushed{codec.format.unflushed()};

  // The codec for the results. An operation that only selects an operand flushes no subnormal.
  const Codec& result_codec(const Operation& operation) const {
    return operation.role == Role::selects ? unflushed : codec;
  }

  struct LazyTable {
    std::atomic<const ResultTable*> table{nullptr};
    std::atomic<std::size_t> elements_without{0};
  };
  mutable std::array<LazyTable, max_operations> tables;
};

inline std::uint32_t load_code(const Codec& codec, const void* from) {
  if (codec.bytes == 1) return *static_cast<const std::uint8_t*>(from);
  std::uint16_t code;
  std::memcpy(&code, from, sizeof code);
  return code;
}

inline void store_code(const Codec& codec, void* to, std::uint32_t code) {
  const auto word = static_cast<std::uint16_t>(code);
  if (codec.bytes == 1) {
    *static_cast<std::uint8_t*>(to) = static_cast<std::uint8_t>(word);
  } else {
    std::memcpy(to, &word, sizeof word);
  }
}

inline double load_value(const Codec& codec, const void* from) {
  return codec.to_double(load_code(codec, from));
}

}  // namespace narrowfloat::runtime
