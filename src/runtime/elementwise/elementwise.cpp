#include "runtime/elementwise/elementwise.hpp"

#include <algorithm>
#include <cmath>

#include "runtime/elementwise/tables.hpp"

namespace narrowfloat::runtime {
namespace {

double scalar_in(const Operand& operand) {
  double value;
  std::memcpy(&value, operand.data, sizeof value);
  return value;
}

Flags run_one_value(const Call& call) {
  const Codec& codec = call.format.codec;
  const double values[] = {load_value(codec, call.operands[0].data),
                           load_value(codec, call.operands[1].data)};
  const auto [code, flags] = apply_to_values(call.operation, codec, values, false);
  store_code(codec, call.operands[2].data, code);
  return flags;
}

Flags run_single_pass(const Call& call) {
  const Codec& codec = call.format.codec;
  const CodeKernel kernel = call.operation.single_pass(codec);
  const bool is_slower =
      (codec.bytes == 1 && call.operation.is_basic) || call.operation.is_estimated();
  return for_each_run(call.operands, call.operation.inputs.size(), call.n,
                      is_slower ? cost::table : cost::streaming,
                      [&](char* const* data, std::size_t count, std::size_t) {
                        return kernel(codec, data, count);
                      });
}

Flags run_single_pass_fixing_input(const Call& call) {
  const Codec& codec = call.format.codec;
  const std::size_t fixed = call.fixed_input();
  const CodeKernel kernel = call.operation.single_pass_fixing[fixed](codec);
  // The fixed input is copied, because the output may overwrite it.
  auto code = static_cast<std::uint16_t>(load_code(codec, call.operands[fixed].data));
  const Operand varying[] = {call.operands[1 - fixed], call.operands[2]};
  return for_each_run(varying, 1, call.n, cost::streaming,
                      [&](char* const* data, std::size_t count, std::size_t) {
                        char* all[] = {data[0], data[0], data[1]};
                        all[fixed] = reinterpret_cast<char*>(&code);
                        return kernel(codec, all, count);
                      });
}

Flags run_definition(const Call& call) {
  if (call.operation.role != Role::selects)
    return apply_definition(call.operation, call.format.codec, call.operands, call.n);
  Operand operands[max_operands];
  std::ranges::copy(call.operands, operands);
  operands[call.operands.size() - 1].element = call.format.unflushed;
  return apply_definition(call.operation, call.format.unflushed, {operands, call.operands.size()},
                          call.n);
}

}  // namespace

// NumPy's own floats turn these powers into the cheaper operation too.
const Operation* simpler_power(const Operation& operation, std::span<const Operand> operands) {
  static const Operation &power = operation_named("power"), &square = operation_named("square"),
                         &root = operation_named("sqrt");
  if (&operation != &power || operands[1].element.kind != Element::float64) return nullptr;
  const double exponent = scalar_in(operands[1]);
  return exponent == 2 ? &square : exponent == 0.5 ? &root : nullptr;
}

std::optional<std::uint32_t> code_for_scalar(const Operation& operation, const Codec& codec,
                                             double scalar) {
  const auto [code, flags] = codec.from_double(scalar);
  const bool is_zero = std::bit_cast<std::uint64_t>(scalar) << 1 == 0;
  const bool vanishes = codec.format.has_zero()
                            ? !is_zero && !std::isnan(scalar) && (code & codec.magnitude_mask) == 0
                            : std::abs(scalar) < codec.smallest() * 0.75;
  if (flags != 0 || vanishes) return std::nullopt;
  // In one byte, or among the subnormals, rounding the scalar first could double the result.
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

Flags apply_by(Route route, const Call& call) {
  const auto& [operation, format, operands, n] = call;
  switch (route) {
    case Route::one_value: return run_one_value(call);
    case Route::single_pass: return run_single_pass(call);
    case Route::single_pass_fixed_input: return run_single_pass_fixing_input(call);
    case Route::table_fixed_input: {
      const Indexing varying(operands, true);
      return look_up(table_fixing_inputs(operation, format.codec, operands, varying), varying, n);
    }
    case Route::table:
    case Route::polynomial: {
      const ResultTable& table = kept_table(operation, format, operands);
      return look_up(table, Indexing(operands, false), n,
                     route == Route::polynomial ? table.approximation : nullptr);
    }
    default: return run_definition(call);
  }
}

Flags apply(const Operation& operation, const NarrowFormat& format, std::span<Operand> operands,
            std::size_t n) {
  std::uint16_t scalar_codes[max_operands];
  for (std::size_t k = 0; k < operation.inputs.size(); ++k) {
    if (operands[k].element.kind != Element::float64) continue;
    if (const Operation* simpler = simpler_power(operation, operands)) {
      Operand remaining[] = {operands[0], operands[2]};
      return apply(*simpler, format, remaining, n);
    }
    if (const auto code = code_for_scalar(operation, format.codec, scalar_in(operands[k]))) {
      store_code(format.codec, &scalar_codes[k], *code);
      operands[k] = {reinterpret_cast<char*>(&scalar_codes[k]), 0, format.codec};
    }
  }
  const Call call{operation, format, operands, n};
  return apply_by(choose_route(call), call);
}

}  // namespace narrowfloat::runtime
