#include "runtime/elementwise/definition.hpp"

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <stdexcept>
#include <string>

#include "kernels/codec/result_flags.hpp"
#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::runtime {
namespace {

using Block = double[double_block];

std::uint64_t bits_of(double value) { return std::bit_cast<std::uint64_t>(value); }

// Returns the flags raised by rounding, and leaves in `results` the values for `judge` to test.
Flags write_results(Element element, double* results, char* out, std::size_t n,
                    bool& may_be_nonfinite) {
  const CastKernels& casts = kernels<CastKernels>();
  if (element.kind == Element::narrow) {
    return casts.round_results(*element.codec, results, out, n, may_be_nonfinite);
  }
  casts.convert({Element::float64, element}, results, out, n, 0);
  if (element.kind == Element::float32)
    casts.convert({element, Element::float64}, out, results, n, 0);
  may_be_nonfinite = true;
  return 0;
}

Flags apply_to_block(const Operation& operation, const Codec& codec,
                     std::span<const Operand> operands, char* const* data, std::size_t offset,
                     std::size_t n, bool sticky) {
  const std::size_t inputs = operation.inputs.size();
  alignas(64) Block blocks[max_operands];
  double* const values[] = {blocks[0], blocks[1], blocks[2], blocks[3]};
  const auto place = [&](std::size_t k) { return data[k] + offset * operands[k].element.size(); };

  for (std::size_t k = 0; k < inputs; ++k) {
    kernels<CastKernels>().convert({operands[k].element, Element::float64}, place(k), values[k], n,
                                   0);
  }
  evaluate(operation, codec, values, values + inputs, n, sticky);

  Flags flags = 0;
  for (std::size_t k = inputs; k < operands.size(); ++k) {
    bool may_be_nonfinite = false;
    flags |= write_results(operands[k].element, values[k], place(k), n, may_be_nonfinite);
    for (std::size_t i = 0; may_be_nonfinite && i < n; ++i) {
      if (std::isfinite(values[k][i])) continue;
      double arguments[max_operands];
      for (std::size_t j = 0; j < inputs; ++j) arguments[j] = values[j][i];
      flags |= judge(codec, values[k][i], {arguments, inputs});
    }
  }
  return flags;
}

}  // namespace

std::span<const Operation> operations() { return kernels<OperationKernels>().operations; }

const Operation& operation_named(std::string_view name) {
  for (const Operation& operation : operations()) {
    if (operation.name == name) return operation;
  }
  throw std::out_of_range("no operation is named " + std::string(name));
}

void evaluate(const Operation& operation, const Codec& codec, const double* const* in,
              double* const* out, std::size_t n, bool sticky, bool cancels_downward) {
  if (!sticky) return operation.evaluate(codec, in, out, n);

  // Round to odd: round both down and up, and keep whichever double has its last bit set.
  alignas(64) Block below;
  double* const below_out[] = {below};
  std::fesetround(FE_DOWNWARD);
  operation.evaluate(codec, in, below_out, n);
  std::fesetround(FE_UPWARD);
  operation.evaluate(codec, in, out, n);
  std::fesetround(FE_TONEAREST);
  double* const above = out[0];
  if (cancels_downward) {
    for (std::size_t i = 0; i < n; ++i) above[i] = above[i] == below[i] ? below[i] : above[i];
  }
  for (std::size_t i = 0; i < n; ++i) {
    const std::uint64_t take_below = 0 - (bits_of(below[i]) & 1);
    above[i] =
        std::bit_cast<double>((bits_of(below[i]) & take_below) | (bits_of(above[i]) & ~take_below));
  }
}

Flags judge(const Codec& codec, double result, std::span<const double> inputs) {
  const std::uint64_t first = bits_of(inputs.front());
  return static_cast<Flags>(inputs.size() == 1
                                ? nonfinite_flags(codec.format, bits_of(result), first)
                                : nonfinite_flags(codec.format, bits_of(result), first,
                                                  bits_of(inputs[1]), bits_of(inputs.back())));
}

Encoded<std::uint32_t> round_result(const Codec& codec, double result,
                                    std::span<const double> inputs) {
  const auto [code, flags] = codec.from_result(result);
  return {code, std::isfinite(result) ? flags : judge(codec, result, inputs)};
}

bool needs_sticky(const Operation& operation, std::span<const Operand> operands) {
  const auto is_double = [](const Operand& x) { return x.element.kind == Element::float64; };
  if (!operation.is_basic || is_double(operands.back())) return false;
  return operation.inputs.size() == 3 || std::any_of(operands.begin(), operands.end(), is_double);
}

Flags apply_definition(const Operation& operation, const Codec& codec,
                       std::span<const Operand> operands, std::size_t n) {
  const bool sticky = needs_sticky(operation, operands);
  const auto kernel = [&](char* const* data, std::size_t count, std::size_t) {
    Flags flags = 0;
    for (std::size_t offset = 0; offset < count; offset += double_block) {
      flags |= apply_to_block(operation, codec, operands, data, offset,
                              std::min(double_block, count - offset), sticky);
    }
    return flags;
  };
  return for_each_run(operands, operation.inputs.size(), n, cost::float64, kernel);
}

}  // namespace narrowfloat::runtime
