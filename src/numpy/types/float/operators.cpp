// Fast operators for scalars of one format, with each other or with Python numbers. Other operands
// go to NumPy's generic operators, which make arrays and take 30 times as long.
#include "numpy/types/float/type.hpp"
#include "numpy/types/python_value.hpp"
#include "numpy/types/rounding_context.hpp"
#include "numpy/types/scalar.hpp"
#include "runtime/elementwise/elementwise.hpp"

namespace narrowfloat::numpy {
namespace {

struct Operands {
  const FloatType* type;
  double values[2];
  bool has_true_value = false;  // a Python scalar that has not been rounded to the format
};

std::optional<Operands> read_operands(const Operation& operation, PyObject* a, PyObject* b) {
  const FloatType* type = as_float(narrow_type_of_scalar(a));
  Operands operands{type ? type : as_float(narrow_type_of_scalar(b)), {}};
  const Codec& codec = operands.type->codec;
  double* value = operands.values;
  for (PyObject* operand : {a, b}) {
    if (Py_IS_TYPE(operand, operands.type->scalar_type)) {
      *value++ = codec.to_double(code_of(*operands.type, operand));
    } else if (PyFloat_CheckExact(operand) || PyLong_CheckExact(operand)) {
      const double exact = exact_value(operand);
      const auto code = runtime::code_for_scalar(operation, codec, exact);
      operands.has_true_value |= !code;
      *value++ = code ? codec.to_double(*code) : exact;
    } else {
      return std::nullopt;
    }
  }
  return operands;
}

// Under a chosen rounding mode, a Python scalar is never rounded to the format first.
[[gnu::noinline]] Encoded<std::uint32_t> apply_rounded(const Operation& operation,
                                                       const Codec& codec, PyObject* a, PyObject* b,
                                                       Operands given,
                                                       runtime::RoundingMode& mode) {
  std::uint16_t code = 0;
  runtime::Operand operands[] = {{}, {}, {reinterpret_cast<char*>(&code), 0, codec}};
  for (int k = 0; PyObject* operand : {a, b}) {
    if (!Py_IS_TYPE(operand, given.type->scalar_type)) given.values[k] = exact_value(operand);
    operands[k] = {reinterpret_cast<char*>(&given.values[k]), 0, Element::float64};
    ++k;
  }
  const runtime::FpScope modes;
  const Flags flags = runtime::apply_rounded(operation, operands, 1, mode);
  return {runtime::load_code(codec, &code), flags};
}

template <const char* name, binaryfunc PyNumberMethods::* generic>
PyObject* binary(PyObject* a, PyObject* b) {
  return guarded([&] {
    static const Operation& operation = runtime::operation_named(name);
    const auto operands = read_operands(operation, a, b);
    if (!operands) return (PyGenericArrType_Type.tp_as_number->*generic)(a, b);

    const Codec& codec = operands->type->codec;
    const SharedMode mode = operation.is_basic ? current_rounding_mode() : nullptr;
    // float64 is so wide that the processor's modes matter only with an unrounded Python scalar.
    std::optional<runtime::FpScope> modes;
    if (operands->has_true_value) modes.emplace();
    const auto [code, flags] = mode ? apply_rounded(operation, codec, a, b, *operands, *mode)
                                    : runtime::apply_to_values(operation, codec, operands->values,
                                                               operation.is_basic && modes);
    modes.reset();
    if (flags != 0) report(("scalar " + std::string(name)).c_str(), flags);
    return make_scalar(*operands->type, code);
  });
}

template <const char* name>
PyObject* unary(PyObject* self) {
  return guarded([&] {
    static const Operation& operation = runtime::operation_named(name);
    const FloatType& type = *as_float(narrow_type_of_scalar(self));
    std::uint16_t code = static_cast<std::uint16_t>(code_of(type, self));
    const runtime::Operand in_place{reinterpret_cast<char*>(&code), 0, type.codec};
    runtime::Operand operands[] = {in_place, in_place};
    const Flags flags = (runtime::FpScope(), runtime::apply(operation, type, operands, 1));
    report(name, flags);
    return make_scalar(type, code);
  });
}

PyObject* compare(PyObject* a, PyObject* b, int relation) {
  return guarded([&]() -> PyObject* {
    static const Operation& operation = runtime::operation_named("less");
    const auto operands = read_operands(operation, a, b);
    if (!operands) return PyGenericArrType_Type.tp_richcompare(a, b, relation);
    const auto [x, y] = operands->values;
    const bool by_relation[] = {x<y, x <= y, x == y, x != y, x> y, x >= y};  // Py_LT to Py_GE
    PyArrayScalar_RETURN_BOOL_FROM_LONG(by_relation[relation]);
  });
}

constexpr char add[] = "add", subtract[] = "subtract", multiply[] = "multiply", divide[] = "divide",
               floor_divide[] = "floor_divide", modulo[] = "remainder", negative[] = "negative",
               positive[] = "positive", absolute[] = "absolute";

}  // namespace

std::vector<PyType_Slot> operator_slots() {
  using Number = PyNumberMethods;
  return {{Py_nb_add, slot(binary<add, &Number::nb_add>)},
          {Py_nb_subtract, slot(binary<subtract, &Number::nb_subtract>)},
          {Py_nb_multiply, slot(binary<multiply, &Number::nb_multiply>)},
          {Py_nb_true_divide, slot(binary<divide, &Number::nb_true_divide>)},
          {Py_nb_floor_divide, slot(binary<floor_divide, &Number::nb_floor_divide>)},
          {Py_nb_remainder, slot(binary<modulo, &Number::nb_remainder>)},
          {Py_nb_negative, slot(unary<negative>)},
          {Py_nb_positive, slot(unary<positive>)},
          {Py_nb_absolute, slot(unary<absolute>)},
          {Py_tp_richcompare, slot(compare)}};
}

}  // namespace narrowfloat::numpy
