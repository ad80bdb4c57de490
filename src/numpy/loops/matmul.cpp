#include "numpy/loops/matmul.hpp"

#include <algorithm>

#include "numpy/compat/internals.hpp"
#include "numpy/compat/type_resolver.hpp"
#include "numpy/method.hpp"
#include "numpy/signals.hpp"
#include "numpy/types/promotion.hpp"
#include "numpy/types/result_dtypes.hpp"
#include "runtime/matmul/matmul.hpp"
#include "runtime/threads/pool.hpp"

namespace narrowfloat::numpy {
namespace {

// NumPy lists a core dimension or stride only if the ufunc's signature has it.
template <bool has_rows, bool has_columns>
int matmul_loop(PyArrayMethod_Context* context, char* const* data, const npy_intp* dimensions,
                const npy_intp* strides, NpyAuxData*) {
  return run_loop([&] {
    const auto size = [&](bool present) {
      return present ? static_cast<std::size_t>(*dimensions++) : 1;
    };
    const auto stride = [&](bool present = true) { return present ? *strides++ : 0; };
    const auto element = [&](int k) { return *element_of(context->descriptors[k]->type_num); };
    check_signals();  // NumPy may make very many short calls for one product
    const runtime::Interruptible interruptible(check_signals);
    // Braces evaluate in order.
    const runtime::Batch batch{size(true), stride(), stride(), stride()};
    const std::size_t rows = size(has_rows), depth = size(true), columns = size(has_columns);
    const Factor left{data[0], stride(has_rows), stride(), element(0)};
    const npy_intp down_right = stride();
    const Factor right{data[1], stride(has_columns), down_right, element(1)};
    return runtime::matmul({left, right, data[2], stride(has_rows), stride(has_columns), element(2),
                            rows, columns, depth},
                           batch);
  });
}

struct MatmulUfunc {
  const char* name;
  PyArrayMethod_StridedLoop* loop;
  PyObject* ufunc = nullptr;
};
MatmulUfunc ufuncs[] = {{"matmul", matmul_loop<true, true>},
                        {"vecdot", matmul_loop<false, false>},
                        {"matvec", matmul_loop<true, false>},
                        {"vecmat", matmul_loop<false, true>}};

void add_loop(const MatmulUfunc& product, DType* left, DType* right, DType* result) {
  Method method(product.name, 2, {left, right, result},
                {{NPY_METH_strided_loop, slot(product.loop)}});
  add_loop_once(product.ufunc, method.spec());
}

const Codec* codec_of(const DType* dtype) {
  const auto element = element_of(dtype->type_num);
  return element && !element->is_complex() ? element->codec : nullptr;
}

bool kernels_take(DType* dtype) { return codec_of(dtype) || dtype == &PyArray_FloatDType; }

// NumPy gives up on a promoter that answers with what it was given, even if that has added the
// loop. So we then answer with a stand-in for the result, and are asked again.
DType* float32_stand_in() { return &PyArray_PyFloatDType; }

void choose_dtypes(const MatmulUfunc& product, DType* const* given, DType** dtypes) {
  DType* const common = common_numeric_dtype({given, 2});
  if (common == nullptr) return;
  DType* const result = given[2] ? given[2] : product_dtype(common);
  // Inputs stay as they lie, to be decoded in the kernel, unless `dtype=` asks to narrow them.
  const bool as_they_lie = kernels_take(result) && kernels_take(common) &&
                           (result == product_dtype(common) || result == &PyArray_FloatDType);
  for (int k = 0; k < 2; ++k) {
    if (!as_they_lie || !kernels_take(given[k])) dtypes[k] = as_they_lie ? common : result;
  }
  dtypes[2] = result;
  if (!float_type_of(dtypes[0]) && !float_type_of(dtypes[1])) return;
  // A lone loop would be chosen without asking us, so a pair of inputs gets all its loops at once.
  DType* const usual = product_dtype(common_numeric_dtype({dtypes, 2}));
  // The usual one goes first, since another thread may find it alone.
  add_loop(product, dtypes[0], dtypes[1], usual);
  add_loop(product, dtypes[0], dtypes[1], &PyArray_FloatDType);
  if (std::equal(given, given + 3, dtypes))
    dtypes[2] = result == &PyArray_FloatDType ? float32_stand_in() : nullptr;
}

int promote(PyObject* ufunc, DType* const* given, DType* const*, DType** promoted) {
  return guarded([&] {
    DType* dtypes[] = {given[0], given[1], given[2]};
    if (given[2] == float32_stand_in()) {
      dtypes[2] = &PyArray_FloatDType;
    } else {
      choose_dtypes(*std::ranges::find(ufuncs, ufunc, &MatmulUfunc::ufunc), given, dtypes);
    }
    std::ranges::transform(dtypes, promoted, new_reference<DType>);
    return 0;
  });
}

[[gnu::noinline]] void dot(const FloatType& type, void* a, npy_intp a_stride, void* b,
                           npy_intp b_stride, void* out, npy_intp n) {
  run_loop([&] {
    const Factor left{static_cast<char*>(a), 0, a_stride, type.codec},
        right{static_cast<char*>(b), 0, b_stride, type.codec};
    return runtime::matmul({left, right, static_cast<char*>(out), 0, 0, type.codec, 1, 1,
                            static_cast<std::size_t>(n)});
  });
}

// NumPy passes this hook nothing that tells the dtype, so each has its own.
std::atomic<const FloatType*> dot_types[max_formats];

template <std::size_t index>
void dot_for(void* a, npy_intp a_stride, void* b, npy_intp b_stride, void* out, npy_intp n, void*) {
  dot(*dot_types[index], a, a_stride, b, b_stride, out, n);
}

}  // namespace

void prepare_matmul() {
  for (MatmulUfunc& product : ufuncs) {
    product.ufunc = numpy_ufunc(product.name);
    add_promoters(product.ufunc, promote);
    accept_our_dtypes(product.ufunc, "xx", "x");
  }
}

void register_matmul(const FloatType& type) {
  for (const MatmulUfunc& product : ufuncs) {
    add_loop(product, type.dtype, type.dtype, type.dtype);
    add_loop(product, type.dtype, type.dtype, &PyArray_FloatDType);
  }
}

PyArray_DotFunc* dot_function(const FloatType& type) {
  static constexpr auto functions = []<std::size_t... index>(std::index_sequence<index...>) {
    return std::array<PyArray_DotFunc*, max_formats>{dot_for<index>...};
  }(std::make_index_sequence<max_formats>{});
  dot_types[type.index] = &type;
  return functions[type.index];
}

}  // namespace narrowfloat::numpy
