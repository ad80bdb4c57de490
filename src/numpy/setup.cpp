// Start-up, and the registration of one format.
#define NARROWFLOAT_OWNS_NUMPY_API
#include <narrowfloat/formats.hpp>

#include "numpy/bindings.hpp"
#include "numpy/compat/complex_parts.hpp"
#include "numpy/compat/internals.hpp"
#include "numpy/compat/late_registration.hpp"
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
#include "numpy/types/rounding_context.hpp"
#include "numpy/types/scalar.hpp"

namespace narrowfloat::numpy {
namespace {

void remember_ml_dtypes() {
  const Owned module = own(PyImport_ImportModule("ml_dtypes"));
  const auto remember_if_there = [&](const char* name, Element element) {
    if (!PyObject_HasAttrString(module.get(), name)) return;
    const Owned scalar_type = own(PyObject_GetAttrString(module.get(), name));
    remember_foreign(NPY_DTYPE(checked(PyArray_DescrFromTypeObject(scalar_type.get()))), element);
  };
  for (const Format& format : formats) remember_if_there(format.name, *new Codec(format));
  for (const IntegerFormat& format : integer_formats) remember_if_there(format.name, format);
  static constexpr Codec half{format_named("float16")}, bfloat16{format_named("bfloat16")};
  remember_if_there("complex32", Element(half).as_complex());
  remember_if_there("bcomplex32", Element(bfloat16).as_complex());
}

// `add_functions` may add hooks that belong to the loops.
template <class Type>
Type& register_type(std::unique_ptr<Type> made, const std::string& stored_name,
                    void (*add_functions)(const Type&, PyArray_ArrFuncs&) = nullptr) {
  auto& type = static_cast<Type&>(adopt(std::move(made)));
  type.stored_name = stored_name;
  create_scalar_type(type);
  PyArray_ArrFuncs functions = array_functions(type);
  if (add_functions != nullptr) add_functions(type, functions);
  create_dtype(type, casts_of(type), functions);
  share_hash_with_twin(type);
  return type;
}

PyObject* publish(const NarrowType& type) {
  publish_stored_names(type);
  return object(type.scalar_type);
}

void add_float_functions(const FloatType& type, PyArray_ArrFuncs& functions) {
  functions.dotfunc = dot_function(type);
  functions.argsort[NPY_STABLESORT] = argsort_for_lexsort;
}

}  // namespace

void initialize(PyObject* own_ufuncs) {
  checked(_import_array());
  checked(_import_umath());
  find_numpy_internals();
  note_main_thread();
  prepare_rounding_context();
  prepare_involvement();
  prepare_redirects(any_involves_ours);
  create_private_dtypes();
  remember_ml_dtypes();
  prepare_ufuncs(own_ufuncs);
  prepare_matmul();
}

PyObject* register_format(const Format& format, const std::string& stored_name) {
  const FloatType& type =
      register_type(std::make_unique<FloatType>(format), stored_name, add_float_functions);
  add_loops_safely([&] {
    register_loops(type);
    register_matmul(type);
  });
  register_sorts(type);
  return publish(type);
}

PyObject* register_integer(const IntegerFormat& format, const std::string& stored_name) {
  const IntegerType& type = register_type(std::make_unique<IntegerType>(format), stored_name);
  register_loops(type);
  register_sorts(type);
  return publish(type);
}

PyObject* register_complex(const std::string& name, PyTypeObject* part_type,
                           const std::string& stored_name) {
  const FloatType* part = as_float(narrow_type_of_scalar_type(part_type));
  if (part == nullptr || part->codec.bytes != 2 || !part->codec.format.has_infinity())
    fail(PyExc_TypeError, "the parts must be float16 or bfloat16; got %R", part_type);
  const ComplexType& type = register_type(std::make_unique<ComplexType>(name, *part), stored_name);
  register_loops(type);
  register_parts(type);
  return publish(type);
}

}  // namespace narrowfloat::numpy
