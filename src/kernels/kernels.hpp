// What the kernels offer to the rest of the module. Nothing here depends on the instruction set.
//
// Kernels work on contiguous memory of any alignment, on one thread, and expect round-to-nearest
// with flush-to-zero off. They return IEEE flags judged from the values, and may leave anything in
// the processor's own flags.
#pragma once

#include <cstddef>
#include <cstdint>
#include <narrowfloat/codec.hpp>
#include <span>
#include <string_view>

namespace narrowfloat {

enum class Isa { generic, neon, avx2, avx512bw, avx512 };

// Each table of kernels has a `built_for<isa>()`, which its source defines with this macro.
#define NARROWFLOAT_EXPORT_KERNELS(Table, value) \
  template <Isa>                                 \
  const Table& Table::built_for() {              \
    return value;                                \
  }                                              \
  template const Table& Table::built_for<Isa::NARROWFLOAT_TARGET>()

// The type of an array's elements.
struct Element {
  // clang-format off
  enum Kind : std::uint8_t {
    narrow, boolean, int8, uint8, int16, uint16, int32, uint32, int64, uint64,
    float32, float64, long_double,
  };
  // clang-format on
  Kind kind;
  const Codec* codec = nullptr;  // if narrow

  constexpr Element(Kind plain) : kind(plain), size_(plain_sizes[plain]) {}
  constexpr Element(const Codec& format) : kind(narrow), codec(&format), size_(format.bytes) {}

  constexpr bool is_integer() const { return kind >= int8 && kind <= uint64; }
  constexpr std::size_t size() const { return size_; }

 private:
  static constexpr std::uint8_t plain_sizes[] = {
      0, 1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8, sizeof(long double)};
  std::size_t size_;
};

struct Conversion {
  Element from, to;
  RoundingOptions options = {};  // integer targets follow them too
  std::uint64_t seed = 0;
};

struct CastKernels {
  // `index` is the position of the first element in the whole array, which with the seed decides
  // stochastic rounding.
  Flags (*convert)(const Conversion&, const void* from, void* to, std::size_t n,
                   std::uint64_t index);
  // Rounds an operation's results; sets `saw_nonfinite` so that the caller can judge those.
  Flags (*round_results)(const Codec&, const double* from, void* to, std::size_t n,
                         bool& saw_nonfinite);

  template <Isa>
  static const CastKernels& built_for();
};

struct CopyKernels {
  // Between strided and contiguous memory; `size` is the bytes of one element.
  void (*gather)(const char* from, std::ptrdiff_t stride, char* to, std::size_t n,
                 std::size_t size);
  void (*scatter)(const char* from, char* to, std::ptrdiff_t stride, std::size_t n,
                  std::size_t size);
  // As `scatter`, with a zero of the same size after each element.
  void (*scatter_with_zeros)(const char* from, char* to, std::ptrdiff_t stride, std::size_t n,
                             std::size_t size);
  // A copy that does not pull its destination through the cache; `finish_streaming` publishes it.
  void (*copy_streaming)(const char* from, char* to, std::size_t bytes);
  void (*finish_streaming)();
  void (*swap_bytes)(const void* from, void* to, std::size_t n);

  template <Isa>
  static const CopyKernels& built_for();
};

// Inputs first, then outputs.
using CodeKernel = Flags (*)(const Codec&, char* const* operands, std::size_t n);

// Maps 16-bit codes as `table` does. An entry has a result's code in its low half, flags above.
using WordKernel = Flags (*)(const std::uint32_t* table, const void* codes, void* to,
                             std::size_t n);

// What a reduction with the operation may be turned into.
enum class Fold { sequence, sum, product, maximum, minimum, fmax, fmin };
constexpr bool is_extreme(Fold fold) { return fold >= Fold::maximum; }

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
  CodeKernel (*shortcut)(const Codec&) = nullptr;
  Fold fold = Fold::sequence;
  Role role = Role::computes;
  // `evaluate` is one IEEE operation, and so follows the rounding mode.
  bool is_basic = false;
  // NumPy lacks the ufunc, so we make it, with this docstring.
  const char* doc = nullptr;
  // Something faster than the table and perhaps equal to it, or null, for this format.
  WordKernel (*approximation)(const Codec&) = nullptr;
  // As `shortcut`, for when the first or the second input is a single element.
  CodeKernel (*shortcut_fixing[2])(const Codec&) = {};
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

// The first of the greatest elements by `key`, under the order of a `Fold`.
struct Extreme {
  std::uint32_t key;
  std::size_t index;
};

struct ReduceKernels {
  double (*sum)(const Codec&, const void* codes, std::size_t n);
  double (*sum_floats)(const float* values, std::size_t n);
  Extreme (*extreme)(const Codec&, Fold, const void* codes, std::size_t n);
  // Adds or multiplies `row` into `totals`, and writes them rounded to both `out` and `written`.
  // Where `out` no longer equals `written`, its value replaces the total first.
  Flags (*fold_row)(const Codec&, Fold, const void* row, void* out, float* totals,
                    std::uint16_t* written, std::size_t n);

  template <Isa>
  static const ReduceKernels& built_for();
};

}  // namespace narrowfloat
