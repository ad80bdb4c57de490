// Element-wise operations on narrow integers.
#pragma once

#include <span>

#include "kernels/kernels.hpp"

namespace narrowfloat {

struct IntegerOperation {
  const char* name;  // of the ufunc
  bool compares;     // gives bool; else the result wraps around
  Flags (*run)(Element, const std::uint8_t* a, const std::uint8_t* b, std::uint8_t* out,
               std::size_t n);
};

struct IntegerKernels {
  static constexpr std::size_t count = 11;
  std::span<const IntegerOperation, count> operations;

  template <Isa>
  static const IntegerKernels& built_for();
};

}  // namespace narrowfloat
