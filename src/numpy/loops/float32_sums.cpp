#include "numpy/loops/float32_sums.hpp"

#include <cmath>
#include <cstring>

#include "kernels/reduce/interface.hpp"
#include "numpy/compat/internals.hpp"
#include "numpy/method.hpp"
#include "runtime/dispatch.hpp"

namespace narrowfloat::numpy {
namespace {

int sum_loop(PyArrayMethod_Context*, char* const* data, const npy_intp* n, const npy_intp* strides,
             NpyAuxData*) {
  if (*n >= 32 && data[0] == data[2] && strides[2] == 0 && strides[1] == sizeof(float)) {
    auto* const total = reinterpret_cast<float*>(data[2]);
    const runtime::FpScope modes;
    const auto sum = static_cast<float>(
        *total + runtime::kernels<ReduceKernels>().sum_floats(reinterpret_cast<float*>(data[1]),
                                                              static_cast<std::size_t>(*n)));
    if (std::isfinite(sum)) return *total = sum, 0;
  }
  // NumPy's loop serves every other pattern, and raises the flags of a sum that is not finite.
  add_with_numpys_float32_loop(data, n, strides);
  return 0;
}

int get_zero(PyArrayMethod_Context*, npy_bool, void* out) {
  std::memset(out, 0, sizeof(float));
  return 1;
}

}  // namespace

void add_float32_sum_loop(PyObject* add) {
  Method method(
      "narrowfloat_float32_sum", 2,
      {&PyArray_FloatDType, float32_terms_dtype(), &PyArray_FloatDType},
      {{NPY_METH_strided_loop, slot(sum_loop)}, {NPY_METH_get_reduction_initial, slot(get_zero)}},
      NPY_METH_IS_REORDERABLE);
  checked(PyUFunc_AddLoopFromSpec(add, method.spec()));
}

}  // namespace narrowfloat::numpy
