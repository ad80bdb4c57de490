// What np.finfo and NumPy's reductions ask of a format.
#include <cmath>

#include "numpy/types/float/type.hpp"

namespace narrowfloat::numpy {

bool FloatType::get_constant(int id, void* out) const {
  const Format& format = codec.format;
  const auto integer = [&](npy_intp value) {
    std::memcpy(out, &value, sizeof value);
    return true;
  };
  const auto code = [&](std::uint32_t value) {
    runtime::store_code(codec, out, value);
    return true;
  };
  const auto exactly = [&](double value) {
    const auto encoded = codec.from_double(value);
    return encoded.flags == 0 && code(encoded.code);
  };
  const auto nearest = [&](double value) {
    return code(codec.from_double(value, {.saturate = true}).code);
  };
  switch (id) {
    case NPY_CONSTANT_zero: return exactly(0);
    case NPY_CONSTANT_one: return exactly(1);
    case NPY_CONSTANT_inf: return exactly(HUGE_VAL);
    case NPY_CONSTANT_ninf: return exactly(-HUGE_VAL);
    case NPY_CONSTANT_nan: return exactly(std::nan(""));
    case NPY_CONSTANT_maximum_finite: return code(codec.max_code);
    case NPY_CONSTANT_minimum_finite:
      return code(format.is_signed() ? codec.sign_mask | codec.max_code : 0);
    case NPY_CONSTANT_finfo_radix: return nearest(2);
    case NPY_CONSTANT_finfo_eps: return nearest(std::ldexp(1.0, -format.mantissa_bits));
    case NPY_CONSTANT_finfo_smallest_normal: return nearest(codec.smallest_normal());
    case NPY_CONSTANT_finfo_smallest_subnormal:
      return nearest(format.subnormals == Subnormals::flushed ? codec.smallest_normal()
                                                              : codec.smallest());
    case NPY_CONSTANT_finfo_nmant: return integer(format.mantissa_bits);
    case NPY_CONSTANT_finfo_min_exp: return integer(format.min_exponent());
    case NPY_CONSTANT_finfo_max_exp: return integer(format.max_exponent() + 1);
    case NPY_CONSTANT_finfo_decimal_digits:
      return integer(static_cast<npy_intp>(format.mantissa_bits * std::log10(2.0)));
    default: return false;
  }
}

}  // namespace narrowfloat::numpy
