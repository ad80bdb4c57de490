// The table of element-wise operations, and the kernels that look their results up.
#pragma once

#include <span>
#include <string_view>

#include "kernels/kernels.hpp"
#include "kernels/reduce/fold.hpp"

namespace narrowfloat {

// Inputs first, then outputs.
using CodeKernel = Flags (*)(const Codec&, char* const* operands, std::size_t n);

// Maps 16-bit codes as `table` does. An entry has a result's code in its low half, flags above.
using WordKernel = Flags (*)(const std::uint32_t* table, const void* codes, void* to,
                             std::size_t n);

// What an operation does with its inputs, which decides how it takes a Python scalar.
enum class Role {
  computes,  // makes a new value
  selects,   // gives one of them, or changes a sign: nothing is rounded or flushed
  compares,  // asks only for their order
};

struct Operation {
  const char* name;  // of the ufunc
  // A letter an operand: 'x' is the format, '?' bool, 'i' int32, 'l' int64.
  std::string_view inputs, outputs;
  // The definition, in float64.
  void (*evaluate)(const Codec&, const double* const* in, double* const* out, std::size_t n);
  // A kernel that works on the codes and gives the same result, or null, for this format.
  CodeKernel (*single_pass)(const Codec&) = nullptr;
  Fold fold = Fold::sequence;
  Role role = Role::computes;
  // `evaluate` is one IEEE operation, and so follows the rounding mode.
  bool is_basic = false;
  // NumPy lacks the ufunc, so we make it, with this docstring.
  const char* doc = nullptr;
  // Something faster than the table and perhaps equal to it, or null, for this format.
  WordKernel (*approximation)(const Codec&) = nullptr;
  // As `single_pass`, for when the first or the second input is a single element.
  CodeKernel (*single_pass_fixing[2])(const Codec&) = {};

  // Whether `single_pass` works out a polynomial, and so is slower than a table.
  bool is_estimated() const { return role == Role::computes && !is_basic && inputs.size() == 2; }
};

struct OperationKernels {
  std::span<const Operation> operations;

  WordKernel look_up_words;
  // The index is an 8-bit code from `first`, with another from `second` above it.
  Flags (*look_up_pairs)(const std::uint32_t* table, const void* first, const void* second,
                         void* to, std::size_t n);
  // 256 codes; and 256 flags, or null if there are none.
  Flags (*look_up_bytes)(const std::uint8_t* table, const std::uint8_t* flags, const void* codes,
                         void* to, std::size_t n);

  template <Isa>
  static const OperationKernels& built_for();
};

}  // namespace narrowfloat
