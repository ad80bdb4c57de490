// Formats, their rules, and casts with options.
#include <narrowfloat/formats.hpp>

#include "module/bindings.hpp"
#include "numpy/bindings.hpp"
#include "numpy/types/python_value.hpp"

namespace narrowfloat {
namespace {

// The fields of `Layout` in _types/formats.py.
using Word = std::string_view;
using Layout = std::tuple<std::string, int, int, int, bool, bool, Word, Word, Word, Word>;

// Python's words for a rule, in the order of its enum.
template <class Rule>
struct Words {
  std::array<Word, 4> words;

  Word operator[](Rule rule) const { return words[static_cast<std::size_t>(rule)]; }
  Rule operator[](Word word) const {
    const auto found = std::ranges::find(words, word);
    if (word.empty() || found == words.end()) throw py::value_error("there is no such rule");
    return static_cast<Rule>(found - words.begin());
  }
};
constexpr Words<Nan> nans{{"ieee", "all_ones", "negative_zero", "none"}};
constexpr Words<Subnormals> underflows{{"gradual", "flushed", "none"}};
constexpr Words<Ties> tie_rules{{"even", "away"}};
constexpr Words<FromNan> nan_casts{{"sign", "sign_and_payload", "opposite_sign"}};

std::vector<Layout> builtin_formats() {
  std::vector<Layout> layouts;
  for (const Format& f : formats) {
    layouts.emplace_back(f.name, f.exponent_bits, f.mantissa_bits, f.bias, f.is_signed(),
                         f.has_infinity(), nans[f.nan], underflows[f.subnormals], tie_rules[f.ties],
                         nan_casts[f.from_nan]);
  }
  return layouts;
}

py::handle register_format(const Layout& layout, const std::string& stored_name) {
  const auto& [name, exponent_bits, mantissa_bits, bias, is_signed, has_infinity, nan, subnormals,
               ties, from_nan] = layout;
  return numpy::register_format(
      {name.c_str(), exponent_bits, mantissa_bits, bias, is_signed ? Sign::sign_bit : Sign::none,
       has_infinity ? Infinity::present : Infinity::none, nans[nan], underflows[subnormals],
       tie_rules[ties], nan_casts[from_nan]},
      stored_name);
}

// Each one's scalar type, and its bits.
std::vector<std::pair<py::handle, int>> register_integers() {
  std::vector<std::pair<py::handle, int>> types;
  for (const IntegerFormat& format : integer_formats)
    types.emplace_back(numpy::register_integer(format, std::string("narrowfloat.") + format.name),
                       format.bits);
  return types;
}

py::handle register_complex(const std::string& name, const py::type& part) {
  return numpy::register_complex(name, reinterpret_cast<PyTypeObject*>(part.ptr()),
                                 "narrowfloat." + name);
}

// `random_bits` is a count or an array. A precision of no exponent bits stands for none.
PyObject* cast_finely(py::handle source, py::handle target, RoundingOptions options,
                      std::uint64_t seed, py::handle random_bits, int exponent_bits,
                      int mantissa_bits) {
  runtime::CastControl control{options, seed};
  if (exponent_bits != 0) control.precision = {exponent_bits, mantissa_bits};
  const bool is_count = PyLong_Check(random_bits.ptr());
  if (is_count) control.random_bits = random_bits.cast<int>();
  return numpy::cast_to(source.ptr(), target.ptr(), control,
                        is_count ? nullptr : random_bits.ptr());
}

}  // namespace

void bind_formats(py::module_& module) {
  module.def("builtin_formats", builtin_formats);
  module.def("register_format", register_format);
  module.def("register_integers", register_integers);
  module.def("register_complex", register_complex);
  py::native_enum<Rounding>(module, "Rounding", "enum.Enum")
      .value("nearest_even", Rounding::nearest_even)
      .value("nearest_away", Rounding::nearest_away)
      .value("toward_zero", Rounding::toward_zero)
      .value("up", Rounding::up)
      .value("down", Rounding::down)
      .value("odd", Rounding::odd)
      .value("stochastic", Rounding::stochastic)
      .finalize();
  py::class_<RoundingOptions>(module, "RoundingOptions", py::is_final())
      .def(py::init<Rounding, bool, bool>());
  module.attr("rounding_variable") = py::handle(numpy::rounding_variable());
  module.def("make_rounding_mode", numpy::make_rounding_mode, gives_new_reference);
  module.def("exact_value", numpy::exact_value);
  module.def(
      "cast_to",
      [](py::handle source, py::handle target, RoundingOptions options, std::uint64_t seed) {
        return numpy::cast_to(source.ptr(), target.ptr(), {options, seed});
      },
      gives_new_reference);
  module.def("cast_finely", cast_finely, gives_new_reference);
}

}  // namespace narrowfloat
