// Start-up, and the registration of one format.
#define NARROWFLOAT_OWNS_NUMPY_API
#include <cstdio>
#include <narrowfloat/formats.hpp>

#include "numpy/bindings.hpp"
#include "numpy/loops/matmul.hpp"
#include "numpy/loops/sort.hpp"
#include "numpy/loops/ufuncs.hpp"
#include "numpy/signals.hpp"
#include "numpy/types/dtype.hpp"
#include "numpy/types/private_dtype.hpp"
#include "numpy/types/scalar.hpp"

namespace narrowfloat::numpy {
namespace {

void remember_ml_dtypes() {
  const Owned module = own(PyImport_ImportModule("ml_dtypes"));
  for (const Format& format : formats) {
    if (!PyObject_HasAttrString(module.get(), format.name)) continue;
    const Owned scalar_type = own(PyObject_GetAttrString(module.get(), format.name));
    remember_foreign(NPY_DTYPE(checked(PyArray_DescrFromTypeObject(scalar_type.get()))), format);
  }
}

std::pair<int, int> numpy_release;

// The C API's version need not change with each release, so ask for the release itself.
void read_numpy_release() {
  std::sscanf(checked(PyUnicode_AsUTF8(import_from("numpy", "__version__").get())), "%d.%d",
              &numpy_release.first, &numpy_release.second);
}

}  // namespace

bool running_numpy_2_6() { return numpy_release >= std::pair(2, 6); }

void initialize(PyObject* own_ufuncs) {
  checked(_import_array());
  checked(_import_umath());
  read_numpy_release();
  note_main_thread();
  create_private_dtypes();
  remember_ml_dtypes();
  prepare_ufuncs(own_ufuncs);
  prepare_matmul();
}

PyObject* register_format(const Format& format, const std::string& stored_name) {
  if (narrow_types().size() == max_formats) {
    fail(PyExc_ValueError, "a process can have at most %zu formats", max_formats);
  }
  NarrowType& type = narrow_types().emplace_back(format);
  type.index = narrow_types().size() - 1;
  type.stored_name = stored_name;
  create_scalar_type(type);
  create_dtype(type);
  register_loops(type);
  register_matmul(type);
  register_sorts(type);
  return object(type.scalar_type);
}

}  // namespace narrowfloat::numpy
