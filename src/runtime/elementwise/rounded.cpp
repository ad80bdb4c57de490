#include "runtime/elementwise/rounded.hpp"

#include <algorithm>
#include <cmath>
#include <narrowfloat/formats.hpp>

#include "kernels/elementwise/float32_results.hpp"
#include "runtime/elementwise/narrow_format.hpp"
#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::runtime {
namespace {

struct Governed {
  std::string_view name;
  bool adds;  // needs rounding to odd: even float64 cannot hold every sum of narrow values
  Float32ResultKernels::Kernels Float32ResultKernels::* in_float32 = nullptr;
};

constexpr Governed governed[] = {{"add", true, &Float32ResultKernels::add},
                                 {"subtract", true, &Float32ResultKernels::subtract},
                                 {"multiply", false, &Float32ResultKernels::multiply},
                                 {"divide", false, &Float32ResultKernels::divide},
                                 {"sqrt", false, &Float32ResultKernels::sqrt},
                                 {"square", false, &Float32ResultKernels::multiply},
                                 {"reciprocal", false},
                                 {"fma", true}};

const Governed* row_of(const Operation& operation) {
  return std::ranges::find(governed, operation.name, &Governed::name);
}

// Stochastic rounding takes its odds from the exact result, which float32 holds only for a product.
// The encoder reads 31 bits below the last place, too few for a product far below the format's
// range. A format with float32's range is safe, because the kernel declines such products.
bool float32_keeps_odds(const Governed& row, const Codec& codec) {
  return row.in_float32 == &Float32ResultKernels::multiply &&
         (codec.smallest() >= 0x1p-31 || codec.min_exponent == -126);
}

constexpr std::size_t float_block = 2048;

bool are_finite(const double* values, std::size_t n) {
  // Adding 1 to an all-ones exponent carries into the sign. Unlike std::isfinite, this vectorises.
  std::uint64_t carries = 0;
  for (std::size_t i = 0; i < n; ++i)
    carries |= (std::bit_cast<std::uint64_t>(values[i]) & Carrier<std::uint64_t>::infinity) +
               (std::uint64_t{1} << 52);
  return carries >> 63 == 0;
}

// A contiguous run of the operands. `first_place` is its first position in the random stream.
struct Run {
  const Operation& operation;
  std::span<const Operand> operands;
  const RoundingMode& mode;
  char* const* data;
  std::uint64_t first_place;
  std::size_t inputs = operands.size() - 1;

  char* at(std::size_t k, std::size_t i) const { return data[k] + i * operands[k].element.size(); }

  void read(std::size_t k, std::size_t first, Element carrier, void* to, std::size_t n) const {
    kernels<CastKernels>().convert({operands[k].element, carrier}, at(k, first), to, n, 0);
  }

  Flags write(Element carrier, void* results, std::size_t first, std::size_t n) const {
    if (mode.random_bits != 0) {
      const Operand ends[] = {{static_cast<char*>(results), carrier.component_size, carrier},
                              {at(inputs, first), operands.back().size(), operands.back().element}};
      return convert_controlled(ends, n, mode, first_place + first);
    }
    return kernels<CastKernels>().convert(
        {carrier, operands.back().element, mode.options, mode.seed}, results, at(inputs, first), n,
        first_place + first);
  }

  // Writes nothing if the kernel declines.
  bool try_float32(Float32ResultKernels::Kernel kernel, std::size_t first, std::size_t n,
                   Flags& flags) const {
    alignas(64) float values[2][float_block], results[float_block];
    for (std::size_t k = 0; k < inputs; ++k) read(k, first, Element::float32, values[k], n);
    if (!kernel(values[0], values[inputs - 1], results, n, mode.options.rounding)) return false;
    flags |= write(Element::float32, results, first, n);
    return true;
  }

  Flags in_float64(std::size_t first, std::size_t n, bool sticky) const {
    const Codec& codec = *operands.back().element.codec;
    alignas(64) double values[max_operands - 1][double_block], results[double_block];
    const double* const in[] = {values[0], values[1], values[2]};
    double* const out[] = {results};
    for (std::size_t k = 0; k < inputs; ++k) read(k, first, Element::float64, values[k], n);
    evaluate(operation, codec, in, out, n, sticky, mode.options.rounding == Rounding::down);
    if (are_finite(results, n)) return write(Element::float64, results, first, n);

    // Infinities and NaNs are written separately: their codes and flags differ from a cast's.
    alignas(64) double finite[double_block];
    std::ranges::replace_copy_if(
        results, results + n, finite, [](double x) { return !std::isfinite(x); },
        codec.smallest_normal());
    Flags flags = write(Element::float64, finite, first, n);
    for (std::size_t i = 0; i < n; ++i) {
      if (std::isfinite(results[i])) continue;
      double arguments[max_operands];
      for (std::size_t k = 0; k < inputs; ++k) arguments[k] = values[k][i];
      flags |= judge(codec, results[i], {arguments, inputs});
      store_code(codec, at(inputs, first + i),
                 std::isnan(results[i]) ? codec.nan_code
                                        : codec.from_double(results[i], mode.options).code);
    }
    return mode.options.saturate ? flags & ~flag::overflow : flags;
  }

  // float64 takes over wherever the kernel stops: briefly, unless it stops again at once.
  Flags in_one_pass(Float32ResultKernels::StochasticKernel kernel, std::size_t n,
                    bool sticky) const {
    Flags flags = 0;
    for (std::size_t done = 0; done < n;) {
      const std::size_t run = kernel(at(0, done), at(inputs - 1, done), at(inputs, done), n - done,
                                     mode.seed, first_place + done);
      done += run;
      const std::size_t count = std::min(n - done, run < 64 ? double_block : 32);
      if (count != 0) flags |= in_float64(done, count, sticky);
      done += count;
    }
    return flags;
  }
};

// Replaces a broadcast float64 by `code` if the format holds it exactly, to allow a faster route.
void narrow_if_exact(Operand& input, const Codec& codec, std::uint16_t& code) {
  if (input.element.kind != Element::float64 || input.stride != 0) return;
  double value;
  std::memcpy(&value, input.data, sizeof value);
  const std::uint32_t nearest = codec.from_double(value).code;
  if (std::bit_cast<std::uint64_t>(codec.to_double(nearest)) != std::bit_cast<std::uint64_t>(value))
    return;
  store_code(codec, &code, nearest);
  input = {reinterpret_cast<char*>(&code), 0, codec};
}

}  // namespace

bool follows_rounding_mode(const Operation& operation) {
  return row_of(operation) != std::end(governed);
}

Flags apply_rounded(const Operation& operation, std::span<const Operand> given, std::size_t n,
                    RoundingMode& mode) {
  const Codec& codec = *given.back().element.codec;
  const std::size_t inputs = given.size() - 1;
  Operand storage[max_operands];
  const std::span operands(storage, std::ranges::copy(given, storage).out);
  std::uint16_t codes[max_operands];
  for (std::size_t k = 0; k < inputs; ++k) narrow_if_exact(operands[k], codec, codes[k]);

  const Governed& row = *row_of(operation);
  const bool has_doubles = needs_sticky(operation, operands);
  const Float32ResultKernels& floats = kernels<Float32ResultKernels>();
  const bool float32_serves =
      row.in_float32 && !has_doubles && floats.serves(codec) &&
      (mode.options.rounding != Rounding::stochastic || float32_keeps_odds(row, codec));
  const bool takes_one_pass = row.in_float32 && !has_doubles && n >= 32 &&
                              mode.options.rounding == Rounding::stochastic &&
                              mode.random_bits == 0 && !mode.options.flush_subnormals &&
                              codec.format.behaves_like(format_named("bfloat16"));
  const std::uint64_t first_place = mode.take_places(n);
  const auto kernel = [&](char* const* data, std::size_t count, std::size_t index) {
    const Run run{operation, operands, mode, data, first_place + index};
    if (takes_one_pass)
      return run.in_one_pass((floats.*row.in_float32).stochastic_bfloat16, count, row.adds);
    Flags flags = 0;
    for (std::size_t first = 0; first < count; first += float_block) {
      const std::size_t end = std::min(count, first + float_block);
      if (float32_serves &&
          run.try_float32((floats.*row.in_float32).to_floats, first, end - first, flags))
        continue;
      for (std::size_t i = first; i < end; i += double_block)
        flags |= run.in_float64(i, std::min(double_block, end - i), has_doubles || row.adds);
    }
    return flags;
  };
  return for_each_run(operands, inputs, n,
                      float32_serves || takes_one_pass ? cost::table : cost::float64, kernel);
}

}  // namespace narrowfloat::runtime
