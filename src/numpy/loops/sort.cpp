#include "numpy/loops/sort.hpp"

#include "numpy/compat/internals.hpp"
#include "numpy/method.hpp"
#include "numpy/types/array_functions.hpp"
#include "runtime/select/sort.hpp"

namespace narrowfloat::numpy {
namespace {

// Sorting is as fast as any selection, so it serves for a partition too. That has one more input,
// the places asked for; the parameters of both start with the flags.
template <bool gives_indices, int inputs>
int sort_loop(PyArrayMethod_Context* context, char* const* data, const npy_intp* dimensions,
              const npy_intp*, NpyAuxData*) {
  return guarded([&] {
    const Element element = narrow_type_of(context->descriptors[0]).element;
    const int flags = *static_cast<const int*>(context->parameters);
    const runtime::SortOptions options{inputs == 1 && (flags & NPY_SORT_STABLE) != 0,
                                       (flags & sort_descending_flag) != 0};
    const auto n = static_cast<std::size_t>(dimensions[0]);
    if constexpr (gives_indices) {
      runtime::argsort(element, data[0], reinterpret_cast<npy_intp*>(data[inputs]), n, options);
    } else {
      runtime::sort(element, data[0], n, options);
    }
    return 0;
  });
}

template <bool gives_indices, int inputs>
void add(const char* name, std::vector<DType*> dtypes) {
  constexpr int flags = NPY_METH_NO_FLOATINGPOINT_ERRORS;
  Method method(name, inputs, std::move(dtypes),
                {{NPY_METH_get_loop, slot(always<sort_loop<gives_indices, inputs>, flags>)}},
                flags);
  PyUFunc_LoopSlot loops[] = {{name, method.spec()}, {nullptr, nullptr}};
  checked(PyUFunc_AddLoopsFromSpecs(loops));
}

}  // namespace

void register_sorts(const NarrowType& type) {
  DType* const index = &PyArray_IntpDType;
  add<false, 1>("sort", {type.dtype, type.dtype});
  add<true, 1>("argsort", {type.dtype, index});
  if (asks_dtypes_to_partition()) {
    add<false, 2>("partition", {type.dtype, index, type.dtype});
    add<true, 2>("argpartition", {type.dtype, index, index});
  }
}

int argsort_for_lexsort(void* codes, npy_intp* indices, npy_intp n, void* array) {
  return guarded([&] {
    const Element element = narrow_type_of(descr_of(array)).element;
    runtime::argsort(element, codes, indices, static_cast<std::size_t>(n), {.stable = true});
    return 0;
  });
}

}  // namespace narrowfloat::numpy
