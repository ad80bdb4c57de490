// Start-up, and the registration of one format.
#define NARROWFLOAT_OWNS_NUMPY_API
#include <narrowfloat/formats.hpp>

#include "numpy/bindings.hpp"
#include "numpy/compat/internals.hpp"
#include "numpy/compat/redirect.hpp"
#include "numpy/loops/casts.hpp"
#include "numpy/loops/matmul.hpp"
#include "numpy/loops/sort.hpp"
#include "numpy/loops/twins.hpp"
#include "numpy/loops/ufuncs.hpp"
#include "numpy/signals.hpp"
#include "numpy/types/array_functions.hpp"
#include "numpy/types/dtype.hpp"
#include "numpy/types/involvement.hpp"
#include "numpy/types/private_dtype.hpp"
#include "numpy/types/scalar.hpp"

namespace narrowfloat::numpy {
namespace {

void remember_ml_dtypes() {
  const Owned module = own(PyImport_ImportModule("ml_dtypes"));
  for (const Format& format : formats) {
    if (!PyObject_HasAttrString(module.get(), format.name)) continue;
    const Owned scalar_type = own(PyObject_GetAttrString(module.get(), format.name));
    remember_foreign(NPY_DTYPE(checked(PyArray_DescrFromTypeObject(scalar_type.get()))),
                     *new Codec(format));
  }
}

}  // namespace

void initialize(PyObject* own_ufuncs) {
  checked(_import_array());
  checked(_import_umath());
  find_numpy_internals();
  note_main_thread();
  prepare_redirects(any_involves_ours);
  create_private_dtypes();
  remember_ml_dtypes();
  prepare_ufuncs(own_ufuncs);
  prepare_matmul();
}

PyObject* register_format(const Format& format, const std::string& stored_name) {
  auto& type = static_cast<FloatType&>(adopt(std::make_unique<FloatType>(format)));
  type.stored_name = stored_name;
  create_scalar_type(type);
  PyArray_ArrFuncs functions = array_functions(type);
  functions.dotfunc = dot_function(type);
  functions.argsort[NPY_STABLESORT] = argsort_for_lexsort;
  create_dtype(type, casts_of(type), functions);
  share_hash_with_twin(type);
  register_loops(type);
  register_matmul(type);
  register_sorts(type);
  return object(type.scalar_type);
}

}  // namespace narrowfloat::numpy
