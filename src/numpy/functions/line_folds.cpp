#include "numpy/functions/line_folds.hpp"

#include <cmath>
#include <functional>

#include "kernels/integer/interface.hpp"
#include "numpy/functions/arguments.hpp"
#include "numpy/types/result_dtypes.hpp"
#include "numpy/types/scalar.hpp"
#include "runtime/processor/dispatch.hpp"

namespace narrowfloat::numpy {
namespace {

using runtime::Operand;

// A complex128. std::complex is slower, because it checks each product for infinities.
struct Wide {
  double real, imag;
};

Operand operand_at(Wide* values) {
  return {reinterpret_cast<char*>(values), sizeof(Wide), Element(Element::float64).as_complex()};
}

bool is_finite(Wide z) { return std::isfinite(z.real) && std::isfinite(z.imag); }

// One step of a sum or a product. Each real operation passes through `note(x, y, result)`, which
// returns `result`, so that a caller can watch for overflow.
template <Fold fold, class Note>
Wide combine(Wide a, Wide b, Note note) {
  const auto plus = [&](double x, double y) { return note(x, y, x + y); };
  const auto times = [&](double x, double y) { return note(x, y, x * y); };
  if constexpr (fold == Fold::sum) return {plus(a.real, b.real), plus(a.imag, b.imag)};
  return {plus(times(a.real, b.real), -times(a.imag, b.imag)),
          plus(times(a.real, b.imag), times(a.imag, b.real))};
}

// Repeats the steps of a total that is not finite, to find which flags they raise.
template <Fold fold>
Flags judge_terms(Wide total, std::span<const Wide> terms) {
  Flags flags = 0;
  const auto note = [&](double a, double b, double result) {
    if (std::isnan(result) && !std::isnan(a) && !std::isnan(b)) flags |= flag::invalid;
    if (std::isinf(result) && std::isfinite(a) && std::isfinite(b)) flags |= flag::overflow;
    return result;
  };
  for (const Wide term : terms) {
    if (std::isnan(total.real) && std::isnan(total.imag)) break;
    total = combine<fold>(total, term, note);
  }
  return flags;
}

// Our cast to float32 reports no overflow, so for complex64 that is checked here.
Flags round_totals(Wide* totals, const Operand& out, std::size_t n) {
  const Flags flags = runtime::convert(operand_at(totals), out, n);
  if (!out.element.is_wide()) return flags;
  const auto overflows = [](double x) { return std::abs(x) >= 0x1.ffffffp127 && !std::isinf(x); };
  const auto either = [&](Wide z) { return overflows(z.real) || overflows(z.imag); };
  return std::any_of(totals, totals + n, either) ? flag::overflow : 0;
}

struct Outcome {
  Wide total;
  Flags in_steps = 0, in_rounding = 0;
};

// Folds the line in complex128. Given `out`, it also writes each running total there, and starts
// from the first term instead of from 0 or 1, as NumPy's scans do.
template <Fold fold>
Outcome run_through(const Line& line, const Operand* out) {
  constexpr std::size_t block = 512;
  alignas(64) Wide terms[block], totals[block];
  const ReleaseGil released(line.n);
  const runtime::FpScope modes;
  Outcome outcome{{fold == Fold::sum ? 0.0 : 1.0, 0}};
  for (std::size_t first = 0; first < line.n; first += block) {
    const std::size_t count = std::min(block, line.n - first), start = out && first == 0;
    runtime::convert(line.terms.from(first), operand_at(terms), count);
    if (start != 0) outcome.total = totals[0] = terms[0];
    Wide total = outcome.total;
    for (std::size_t i = start; i < count; ++i)
      totals[i] = total =
          combine<fold>(total, terms[i], [](double, double, double x) { return x; });
    if (!is_finite(total))
      outcome.in_steps |= judge_terms<fold>(outcome.total, {terms + start, count - start});
    if (out) outcome.in_rounding |= round_totals(totals, out->from(first), count);
    outcome.total = total;
  }
  return outcome;
}

std::optional<Outcome> total_of(const Line& line, Fold fold, const Operand* out = nullptr) {
  if (fold == Fold::sum) return run_through<Fold::sum>(line, out);
  if (fold == Fold::product) return run_through<Fold::product>(line, out);
  return std::nullopt;
}

void report_outcome(const char* method, const Outcome& outcome) {
  report(method, outcome.in_steps);
  report("cast", outcome.in_rounding);
}

const std::uint8_t* bytes_in(const Line& line) {
  return reinterpret_cast<const std::uint8_t*>(line.terms.data);
}

PyArray_Descr* descr_of_integer_totals(const Line& line) {
  const bool is_signed = line.terms.element.integer_format().is_signed;
  return (is_signed ? PyArray_Int64DType : PyArray_UInt64DType).singleton;
}

// Signed totals wrap around to the same bits as unsigned ones, so one loop serves both.
Owned running_totals(const Line& line, std::uint64_t total, auto combine) {
  const auto size = static_cast<npy_intp>(line.n);
  Owned result = own(PyArray_Empty(1, &size, new_reference(descr_of_integer_totals(line)), 0));
  auto* const totals = reinterpret_cast<std::uint64_t*>(bytes_of(result));
  const std::uint8_t* const codes = bytes_in(line);
  const IntegerFormat format = line.terms.element.integer_format();
  const ReleaseGil released(line.n);
  for (npy_intp i = 0; i < size; ++i)
    totals[i] = total = combine(total, static_cast<std::uint64_t>(format.decode(codes[i])));
  return result;
}

}  // namespace

Owned fold_truths(const Line& line, bool wants_all) {
  constexpr std::size_t block = 2048;
  alignas(64) char truths[block];
  bool is_settled = false;
  {
    const ReleaseGil released(line.n);
    const runtime::FpScope modes;
    // The first block is short, because the first few elements usually decide the answer.
    for (std::size_t first = 0, count = 64; first < line.n && !is_settled;
         first += count, count = block) {
      count = std::min(count, line.n - first);
      runtime::convert(line.terms.from(first), {truths, 1, Element::boolean}, count);
      is_settled = std::memchr(truths, !wants_all, count) != nullptr;
    }
  }
  return Owned(Py_NewRef(is_settled != wants_all ? PyArrayScalar_True : PyArrayScalar_False));
}

Owned fold_integers(const Line& line, Fold fold) {
  const IntegerKernels& kernels = runtime::kernels<IntegerKernels>();
  const auto run = [&](auto kernel) {
    const ReleaseGil released(line.n);
    return kernel(line.terms.element, bytes_in(line), line.n);
  };
  const auto scalar = [](auto value, PyArray_Descr* descr) {
    return own(PyArray_Scalar(&value, descr, nullptr));
  };
  switch (fold) {
    case Fold::sum: return scalar(run(kernels.sum), descr_of_integer_totals(line));
    case Fold::maximum: return scalar(run(kernels.extremes).most, PyArray_Int8DType.singleton);
    case Fold::minimum: return scalar(run(kernels.extremes).least, PyArray_Int8DType.singleton);
    default: return nullptr;
  }
}

Owned scan_integers(const Line& line, Fold fold) {
  if (fold == Fold::sum) return running_totals(line, 0, std::plus{});
  return fold == Fold::product ? running_totals(line, 1, std::multiplies{}) : nullptr;
}

Owned fold_complex(const ComplexType& type, const Line& line, Fold fold, bool mean) {
  if (fold == Fold::maximum || fold == Fold::minimum) {
    std::size_t place;
    {
      const ReleaseGil released(line.n);
      place = type.find_extreme(line.terms, line.n, fold == Fold::minimum);
    }
    return own(make_scalar(type, type.load(line.terms.at(place))));
  }
  std::optional<Outcome> outcome = total_of(line, fold);
  // NumPy's complex division turns one part to NaN if the other is not finite. Leave that to it.
  if (!outcome || (mean && !is_finite(outcome->total))) return nullptr;
  PyArray_Descr* const descr = statistic_dtype(type.dtype)->singleton;
  alignas(Wide) char result[sizeof(Wide)];
  {
    const runtime::FpScope modes;
    const double share = mean ? 1 / static_cast<double>(line.n) : 1;  // as NumPy divides
    Wide total{outcome->total.real * share, outcome->total.imag * share};
    outcome->in_rounding =
        round_totals(&total, operand_of(descr, result, PyDataType_ELSIZE(descr)), 1);
  }
  report_outcome("reduce", *outcome);
  return own(descr == type.descr() ? make_scalar(type, type.load(result))
                                   : PyArray_Scalar(result, descr, nullptr));
}

Owned scan_complex(const ComplexType& type, const Line& line, Fold fold) {
  PyArray_Descr* const descr = statistic_dtype(type.dtype)->singleton;
  const auto size = static_cast<npy_intp>(line.n);
  Owned result = own(PyArray_Empty(1, &size, new_reference(descr), 0));
  const Operand out = operand_of(descr, bytes_of(result), PyDataType_ELSIZE(descr));
  const std::optional<Outcome> outcome = total_of(line, fold, &out);
  if (!outcome) return nullptr;
  report_outcome("accumulate", *outcome);
  return result;
}

}  // namespace narrowfloat::numpy
