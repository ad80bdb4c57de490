// Every element-wise operation: one row each. A row is all that a new function needs.
#include "kernels/elementwise/arithmetic_kernels.hpp"
#include "kernels/elementwise/definitions.hpp"
#include "kernels/elementwise/float32_approximations.hpp"
#include "kernels/elementwise/float32_estimates.hpp"
#include "kernels/elementwise/float64_approximations.hpp"
#include "kernels/elementwise/lookup.hpp"
#include "kernels/elementwise/rule_kernels.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {
namespace {

// A function whose results come, where that is safe, from an approximation (see
// float64_approximations.hpp).
template <auto approximation, class Function, bool is_exact = false>
struct Approximated {};

template <class Function, class... Inputs>
void fill(Function function, const Codec& codec, double* __restrict to, std::size_t n,
          Inputs... from) {
  if constexpr (requires { function(*from...); }) {
    for (std::size_t i = 0; i < n; ++i) to[i] = function(from[i]...);
  } else {
    const definitions::Limits limits(codec);
    for (std::size_t i = 0; i < n; ++i) to[i] = function(limits, from[i]...);
  }
}

template <auto approximation, class Function, bool is_exact>
void fill(Approximated<approximation, Function, is_exact>, const Codec& codec,
          double* __restrict to, std::size_t n, const double* a, const double* b) {
  if (n < 4) return fill(Function{}, codec, to, n, a, b);
  const definitions::Limits limits(codec);
  std::uint64_t any_unsure = 0;
  for (std::size_t i = 0; i < n; ++i) {
    const double value = approximation(a[i], b[i]);
    const bool is_unsure =
        is_exact ? value != value : float64_approximations::may_round_either_way(limits, value);
    to[i] = is_unsure ? definitions::nan : value;
    any_unsure |= is_unsure;
  }
  for (std::size_t i = 0; any_unsure != 0 && i < n; ++i) {
    if (to[i] != to[i]) to[i] = Function{}(a[i], b[i]);
  }
}

// One function for each output. It takes the inputs, and before them the format's limits if it
// asks for them.
template <std::size_t inputs, class... Functions>
void evaluate(const Codec& codec, const double* const* in, double* const* out, std::size_t n) {
  [&]<std::size_t... k>(std::index_sequence<k...>) {
    const auto one = [&](auto function) { fill(function, codec, *out++, n, in[k]...); };
    (one(Functions{}), ...);
  }(std::make_index_sequence<inputs>{});
}

template <auto approximation, bool is_exact = false, class Function>
constexpr Approximated<approximation, Function, is_exact> approximated(Function) {
  return {};
}

template <auto function>
struct Call {
  template <class... Arguments>
  auto operator()(const Arguments&... arguments) const -> decltype(function(arguments...)) {
    return function(arguments...);
  }
};

constexpr std::string_view narrow_operands(std::size_t count) { return {"xxx", count}; }

template <class Function>
constexpr Operation unary(const char* name, Function, const char* doc = nullptr) {
  return {
      .name = name, .inputs = "x", .outputs = "x", .evaluate = evaluate<1, Function>, .doc = doc};
}

constexpr Operation with_role(Role role, Operation operation) {
  operation.role = role;
  return operation;
}

template <class Approximation>
constexpr Operation with_float32_approximation(Operation operation) {
  operation.approximation = approximation_for<Approximation>;
  return operation;
}

template <class Function>
constexpr Operation binary(const char* name, Function) {
  return {name, "xx", "x", evaluate<2, Function>};
}

template <class Estimate, class Function>
constexpr Operation estimated(const char* name, Function) {
  return {name, "xx", "x", evaluate<2, Function>,
          estimate_kernel_for<Estimate, evaluate<2, Function>>};
}

template <std::size_t inputs, class... Functions>
constexpr Operation mixed(const char* name, const char* takes, const char* gives, Functions...) {
  return {name, takes, gives, evaluate<inputs, Functions...>};
}

// `Function` serves both double and a vector of floats.
template <std::size_t inputs, class Function>
constexpr Operation arithmetic(const char* name, Function, Fold fold = Fold::sequence) {
  return {.name = name,
          .inputs = narrow_operands(inputs),
          .outputs = "x",
          .evaluate = evaluate<inputs, Function>,
          .single_pass = arithmetic_kernel_for<Function, inputs>,
          .fold = fold,
          .is_basic = true,
          .single_pass_fixing = {arithmetic_kernel_for<Function, inputs, 0>,
                                 arithmetic_kernel_for<Function, inputs, 1>}};
}

template <std::size_t inputs, bool keeps_positives = true, class Function, class Rule>
constexpr Operation sign_change(const char* name, Function, Rule) {
  return with_role(Role::selects, {name, narrow_operands(inputs), "x", evaluate<inputs, Function>,
                                   sign_kernel_for<Rule, inputs, keeps_positives>});
}

template <class Function, class Rule>
constexpr Operation predicate(const char* name, Function, Rule) {
  return {name, "x", "?", evaluate<1, Function>, rule_kernel_for<Rule, 1, true>};
}

template <class Combine>
constexpr Operation logical(const char* name, Combine) {
  const auto function = [](double x, double y) -> double { return Combine{}(x != 0, y != 0); };
  const auto rule = [](const auto& codes, auto a, auto b) NARROWFLOAT_BODY {
    return Combine{}(codes.is_nonzero(a), codes.is_nonzero(b));
  };
  return {name, "xx", "?", evaluate<2, decltype(function)>,
          rule_kernel_for<decltype(rule), 2, true>};
}

template <class Compare>
constexpr Operation comparison(const char* name, Compare) {
  const auto rule = [](const auto& codes, auto a, auto b) NARROWFLOAT_BODY {
    const auto unordered = codes.truth(Compare{}(definitions::nan, 0.0));
    const auto result =
        Compare{}(codes.key(a), codes.key(b)) ? codes.truth(true) : codes.truth(false);
    return codes.unless_either_is_nan(a, b, result, unordered);
  };
  return with_role(Role::compares, {name, "xx", "?", evaluate<2, Compare>,
                                    order_kernel_for<decltype(rule), 2, true>});
}

// Lets the rules that choose an operand serve as their own float64 definition.
struct Values {
  static double key(double x) { return x; }
  static bool is_nan(double x) { return x != x; }
};

// Of two equal values, such as the zeros, the second is chosen, as in ml_dtypes.
template <Fold fold>
struct Choose {
  template <class Rules, class V>
  NARROWFLOAT_INLINE V operator()(const Rules& rules, V a, V b) const {
    constexpr bool greater = fold == Fold::maximum || fold == Fold::fmax;
    constexpr bool nan_wins = fold == Fold::maximum || fold == Fold::minimum;
    V chosen = (greater ? rules.key(a) > rules.key(b) : rules.key(a) < rules.key(b)) ? a : b;
    chosen = rules.is_nan(b) ? (nan_wins ? b : a) : chosen;
    return rules.is_nan(a) ? (nan_wins ? a : b) : chosen;
  }
};

template <std::size_t inputs, class Rule>
constexpr Operation choice(const char* name, Rule, Fold fold = Fold::sequence) {
  const auto function = [](auto... x) -> double
    requires(sizeof...(x) == inputs)
  { return Rule{}(Values{}, x...); };
  return {name,
          narrow_operands(inputs),
          "x",
          evaluate<inputs, decltype(function)>,
          order_kernel_for<Rule, inputs>,
          fold,
          Role::selects};
}

template <Fold fold>
constexpr Operation extremum(const char* name) {
  return choice<2>(name, Choose<fold>{}, fold);
}

template <class Real, class Function>
NARROWFLOAT_INLINE Real in_each_lane(Real x, Function function) {
  if constexpr (std::is_same_v<Real, double>) {
    return function(x);
  } else {
    float values[lanes<float>];
    store(values, x);
#pragma GCC unroll 1  // as a loop it vectorises
    for (float& value : values) value = function(value);
    return load<F32>(values);
  }
}

NARROWFLOAT_INLINE double square_root(double x) { return std::sqrt(x); }
using NARROWFLOAT_TARGET::square_root;

#define OF_X(expression) [](double x) -> double { return expression; }
#define OF_X_Y(expression) [](double x, double y) -> double { return expression; }
#define FROM_CMATH(function) OF_X(std::function(x))
#define IN_EACH_LANE(function) \
  [](auto x) { return in_each_lane(x, [](auto lane) { return std::function(lane); }); }

constexpr auto keep = [](const auto&, auto code) { return code; };
constexpr auto drop_sign = [](const auto& codes, auto code) { return code & codes.magnitude_mask; };
constexpr auto is_infinite = [](const auto& codes, auto code) {
  return (code & codes.magnitude_mask) == codes.max_code + 1 ? codes.truth(codes.has_infinity)
                                                             : codes.truth(false);
};
constexpr auto is_nan = [](const auto& codes, auto code) {
  return codes.is_nan(code) ? codes.truth(true) : codes.truth(false);
};
constexpr auto modulo =
    approximated<float64_approximations::remainder, true>(Call<definitions::remainder>{});
constexpr auto floor_divide =
    approximated<float64_approximations::floor_divide, true>(Call<definitions::floor_divide>{});
constexpr auto to_degrees = OF_X(x * (180 / std::numbers::pi));
constexpr auto to_radians = OF_X(x * (std::numbers::pi / 180));

// clang-format off
constexpr Operation operations[] = {
    arithmetic<2>("add", Add{}, Fold::sum),
    arithmetic<2>("subtract", Subtract{}),
    arithmetic<2>("multiply", [](auto a, auto b) { return a * b; }, Fold::product),
    arithmetic<2>("divide", [](auto a, auto b) { return a / b; }),
    arithmetic<1>("sqrt", [](auto x) { return square_root(x); }),
    arithmetic<1>("square", [](auto x) { return x * x; }),
    arithmetic<1>("reciprocal", [](auto x) { return 1 / x; }),

    choice<1>("positive", keep),
    choice<1>("conjugate", keep),
    sign_change<1, false>("negative", OF_X(-x),
                          [](const auto& codes, auto x) { return x ^ codes.sign_mask; }),
    sign_change<1>("absolute", FROM_CMATH(abs), drop_sign),
    sign_change<1>("fabs", FROM_CMATH(abs), drop_sign),
    sign_change<2>("copysign", OF_X_Y(std::copysign(x, y)), [](const auto& codes, auto x, auto y) {
      return (x & codes.magnitude_mask) | (y & codes.sign_mask);
    }),
    arithmetic<1>("sign", [](auto x) { return x > 0 ? 1 - decltype(x){} : x < 0 ? -1 - decltype(x){} : x; }),

    comparison("equal", [](auto a, auto b) { return a == b; }),
    comparison("not_equal", [](auto a, auto b) { return a != b; }),
    comparison("less", [](auto a, auto b) { return a < b; }),
    comparison("less_equal", [](auto a, auto b) { return a <= b; }),
    comparison("greater", [](auto a, auto b) { return a > b; }),
    comparison("greater_equal", [](auto a, auto b) { return a >= b; }),
    predicate("isnan", FROM_CMATH(isnan), is_nan),
    predicate("isinf", FROM_CMATH(isinf), is_infinite),
    predicate("isfinite", FROM_CMATH(isfinite), [](const auto& codes, auto x) {
      return (is_nan(codes, x) | is_infinite(codes, x)) ^ 1;
    }),
    predicate("signbit", FROM_CMATH(signbit), [](const auto& codes, auto x) {
      return (x & codes.sign_mask) != 0 ? codes.truth(true) : codes.truth(false);
    }),
    predicate("logical_not", OF_X(x == 0), [](const auto& codes, auto x) {
      return codes.is_nonzero(x) ^ 1;
    }),
    logical("logical_and", [](auto a, auto b) { return a & b; }),
    logical("logical_or", [](auto a, auto b) { return a | b; }),
    logical("logical_xor", [](auto a, auto b) { return a ^ b; }),

    extremum<Fold::maximum>("maximum"),
    extremum<Fold::minimum>("minimum"),
    extremum<Fold::fmax>("fmax"),
    extremum<Fold::fmin>("fmin"),
    choice<3>("clip", [](const auto& rules, auto x, auto low, auto high) {
      return Choose<Fold::minimum>{}(rules, high, Choose<Fold::maximum>{}(rules, low, x));
    }),

    arithmetic<1>("floor", IN_EACH_LANE(floor)),
    arithmetic<1>("ceil", IN_EACH_LANE(ceil)),
    arithmetic<1>("trunc", IN_EACH_LANE(trunc)),
    arithmetic<1>("rint", IN_EACH_LANE(rint)),
    with_float32_approximation<float32_approximations::Cbrt>(unary("cbrt", FROM_CMATH(cbrt))),
    with_float32_approximation<float32_approximations::Exp>(unary("exp", FROM_CMATH(exp))),
    with_float32_approximation<float32_approximations::Exp2>(unary("exp2", FROM_CMATH(exp2))),
    unary("expm1", FROM_CMATH(expm1)),
    with_float32_approximation<float32_approximations::Logarithm<0>>(unary("log", FROM_CMATH(log))),
    with_float32_approximation<float32_approximations::Logarithm<2>>(unary("log2", FROM_CMATH(log2))),
    with_float32_approximation<float32_approximations::Logarithm<10>>(unary("log10", FROM_CMATH(log10))),
    unary("log1p", FROM_CMATH(log1p)),
    with_float32_approximation<float32_approximations::Sin>(unary("sin", FROM_CMATH(sin))),
    with_float32_approximation<float32_approximations::Cos>(unary("cos", FROM_CMATH(cos))),
    unary("tan", FROM_CMATH(tan)),
    unary("arcsin", FROM_CMATH(asin)),
    unary("arccos", FROM_CMATH(acos)),
    unary("arctan", FROM_CMATH(atan)),
    unary("sinh", FROM_CMATH(sinh)),
    unary("cosh", FROM_CMATH(cosh)),
    with_float32_approximation<float32_approximations::Tanh>(unary("tanh", FROM_CMATH(tanh))),
    unary("arcsinh", FROM_CMATH(asinh)),
    unary("arccosh", FROM_CMATH(acosh)),
    unary("arctanh", FROM_CMATH(atanh)),
    with_float32_approximation<float32_approximations::Degrees>(unary("degrees", to_degrees)),
    with_float32_approximation<float32_approximations::Degrees>(unary("rad2deg", to_degrees)),
    with_float32_approximation<float32_approximations::Radians>(unary("radians", to_radians)),
    with_float32_approximation<float32_approximations::Radians>(unary("deg2rad", to_radians)),
    unary("spacing", Call<definitions::spacing>{}),

    estimated<float32_estimates::Power>(
        "power", approximated<float64_approximations::power>(OF_X_Y(std::pow(x, y)))),
    estimated<float32_estimates::Arctan2>(
        "arctan2", approximated<float64_approximations::arctan2>(OF_X_Y(std::atan2(x, y)))),
    binary("hypot", Call<definitions::hypot>{}),
    estimated<float32_estimates::Logaddexp<0>>(
        "logaddexp", approximated<float64_approximations::logaddexp<0>>(Call<definitions::logaddexp>{})),
    estimated<float32_estimates::Logaddexp<2>>(
        "logaddexp2", approximated<float64_approximations::logaddexp<2>>(Call<definitions::logaddexp2>{})),
    binary("fmod", approximated<float64_approximations::fmod, true>(OF_X_Y(std::fmod(x, y)))),
    binary("remainder", modulo),
    binary("floor_divide", floor_divide),
    binary("heaviside", OF_X_Y(x > 0 ? 1 : x < 0 ? 0 : x == 0 ? y : x)),
    with_role(Role::compares, binary("nextafter", Call<definitions::nextafter>{})),

    mixed<2>("divmod", "xx", "xx", floor_divide, modulo),
    mixed<1>("modf", "x", "xx", Call<definitions::fraction>{}, FROM_CMATH(trunc)),
    mixed<1>("frexp", "x", "xi", OF_X(definitions::ldexp(x, -definitions::frexp_exponent(x))),
             Call<definitions::frexp_exponent>{}),
    mixed<2>("ldexp", "xl", "x", Call<definitions::ldexp>{}),

    with_float32_approximation<float32_approximations::Rsqrt>(
        unary("rsqrt", OF_X(1 / std::sqrt(x)), "1 / sqrt(x), element-wise.")),
    unary("sigmoid", Call<definitions::sigmoid>{}, "1 / (1 + exp(-x)), element-wise."),
    unary("erf", FROM_CMATH(erf), "The error function, element-wise."),
    unary("gelu", Call<definitions::gelu>{}, "x * (1 + erf(x / sqrt(2))) / 2, element-wise."),
    unary("silu", Call<definitions::silu>{}, "x * sigmoid(x), element-wise."),
    {.name = "fma", .inputs = "xxx", .outputs = "x",
     .evaluate = evaluate<3, Call<definitions::fma>>, .is_basic = true,
     .doc = "x1 * x2 + x3, element-wise, rounded once."},
};
// clang-format on

constexpr OperationKernels operation_kernels{operations, look_up_words, look_up_pairs,
                                             look_up_bytes};

}  // namespace
}  // namespace narrowfloat::NARROWFLOAT_TARGET

namespace narrowfloat {
NARROWFLOAT_EXPORT_KERNELS(OperationKernels, NARROWFLOAT_TARGET::operation_kernels);
}
