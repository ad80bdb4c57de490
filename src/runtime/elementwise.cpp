#include "runtime/elementwise.hpp"

#include <cmath>

#include "runtime/tables.hpp"

namespace narrowfloat::runtime {
namespace {

double scalar_in(const Operand& operand) {
  double value;
  std::memcpy(&value, operand.data, sizeof value);
  return value;
}

// NumPy's own floats turn these powers into the cheaper operation too.
const Operation* simpler_power(const Operation& operation, std::span<const Operand> operands) {
  static const Operation &power = operation_named("power"), &square = operation_named("square"),
                         &root = operation_named("sqrt");
  if (&operation != &power || operands[1].element.kind != Element::float64) return nullptr;
  const double exponent = scalar_in(operands[1]);
  return exponent == 2 ? &square : exponent == 0.5 ? &root : nullptr;
}

std::optional<Flags> apply_fixing_one(const Operation& operation, const Codec& codec,
                                      std::span<const Operand> operands, std::size_t n) {
  const std::size_t fixed = operands[1].stride == 0;
  const auto choose = operation.single_pass_fixing[fixed];
  const CodeKernel kernel = choose && operands[fixed].stride == 0 ? choose(codec) : nullptr;
  if (kernel == nullptr) return std::nullopt;
  // A copy, since the output may come to overwrite it.
  auto code = static_cast<std::uint16_t>(load_code(codec, operands[fixed].data));
  const Operand varying[] = {operands[1 - fixed], operands[2]};
  return for_each_run(varying, 1, n, cost::streaming,
                      [&](char* const* data, std::size_t count, std::size_t) {
                        char* all[] = {data[0], data[0], data[1]};
                        all[fixed] = reinterpret_cast<char*>(&code);
                        return kernel(codec, all, count);
                      });
}

}  // namespace

std::optional<std::uint32_t> code_for_scalar(const Operation& operation, const Codec& codec,
                                             double scalar) {
  const auto [code, flags] = codec.from_double(scalar);
  const bool is_zero = std::bit_cast<std::uint64_t>(scalar) << 1 == 0;
  const bool vanishes = codec.format.has_zero()
                            ? !is_zero && !std::isnan(scalar) && (code & codec.magnitude_mask) == 0
                            : std::abs(scalar) < codec.smallest() * 0.75;
  if (flags != 0 || vanishes) return std::nullopt;
  // With so few bits, or among the subnormals, rounding the scalar first could double the result.
  const bool is_coarse = codec.bytes == 1 || std::abs(scalar) < codec.smallest_normal();
  const bool is_exact = codec.to_double(code) == scalar || std::isnan(scalar);
  if (operation.role == Role::computes && is_coarse && !is_exact) return std::nullopt;
  return code;
}

Encoded<std::uint32_t> apply_to_values(const Operation& operation, const Codec& codec,
                                       const double (&values)[2], bool sticky) {
  double result;
  const double* const in[] = {&values[0], &values[1]};
  double* const out[] = {&result};
  evaluate(operation, codec, in, out, 1, sticky);
  return round_result(codec, result, values);
}

Flags apply(const Operation& operation, const NarrowFormat& format, std::span<Operand> operands,
            std::size_t n) {
  const Codec& codec = format.codec;
  const std::size_t inputs = operation.inputs.size();
  std::uint16_t scalar_codes[max_operands];
  bool all_narrow = true;
  for (std::size_t k = 0; k < inputs; ++k) {
    if (operands[k].element.kind == Element::float64) {
      if (const Operation* simpler = simpler_power(operation, operands)) {
        Operand remaining[] = {operands[0], operands[2]};
        return apply(*simpler, format, remaining, n);
      }
      if (const auto code = code_for_scalar(operation, codec, scalar_in(operands[k]))) {
        store_code(codec, &scalar_codes[k], *code);
        operands[k] = {reinterpret_cast<char*>(&scalar_codes[k]), 0, codec};
      }
    }
    all_narrow &= operands[k].element.kind == Element::narrow;
  }

  if (n == 1 && all_narrow && operation.is_basic && inputs == 2) {
    const double values[] = {load_value(codec, operands[0].data),
                             load_value(codec, operands[1].data)};
    const auto [code, flags] = apply_to_values(operation, codec, values, false);
    store_code(codec, operands[2].data, code);
    return flags;
  }

  if (operation.role == Role::selects && !all_narrow &&
      codec.format.subnormals == Subnormals::flushed) {
    operands.back().element = format.unflushed;
    return apply_definition(operation, format.unflushed, operands, n);
  }

  const CodeKernel single_pass =
      all_narrow && operation.single_pass ? operation.single_pass(codec) : nullptr;
  // With one operand fixed, arithmetic on bytes has 256 results.
  const bool table_is_faster = single_pass && operation.is_basic && codec.bytes == 1 &&
                               n >= 32768 && (operands[0].stride == 0 || operands[1].stride == 0);
  if (!single_pass || table_is_faster) {
    if (const auto flags = apply_table(operation, format, operands, n)) return *flags;
  }
  if (!single_pass) return apply_definition(operation, codec, operands, n);
  if (n > 1) {
    if (const auto flags = apply_fixing_one(operation, codec, operands, n)) return *flags;
  }
  const double cost_each = codec.bytes == 1 && operation.is_basic ? cost::table : cost::streaming;
  return for_each_run(operands, inputs, n, cost_each,
                      [&](char* const* data, std::size_t count, std::size_t) {
                        return single_pass(codec, data, count);
                      });
}

}  // namespace narrowfloat::runtime
