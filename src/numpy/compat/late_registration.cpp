#include "numpy/compat/late_registration.hpp"

#include "numpy/compat/internals.hpp"

namespace narrowfloat::numpy {

#ifdef Py_GIL_DISABLED

namespace {

// Python's one public way to pause the other threads is to visit its objects. A paused thread may
// hold a lock that it had been waiting for, so `work` must take none.
void with_others_paused(runtime::FunctionRef<void()> work) {
  int status = 0;
  auto run = [&] { status = guarded([&] { return work(), 0; }); };
  constexpr int visit_no_more = 0;
  PyUnstable_GC_VisitObjects(
      [](PyObject*, void* given) { return (*static_cast<decltype(run)*>(given))(), visit_no_more; },
      &run);
  checked(status);
}

}  // namespace

// Registering a dtype reallocates the array that `np.dtype(scalar_type)` searches, and then takes
// locks, so it cannot run during a pause. But NumPy rejects a prototype of the wrong class between
// those two steps. So we register such a prototype during a pause, just to grow the array.
void reserve_type_number(PyArray_DescrProto prototype) {
  Py_SET_TYPE(&prototype, &PyBaseObject_Type);
  prototype.typeobj = &PyBaseObject_Type;
  with_others_paused([&] {
    if (PyArray_RegisterDataType(&prototype) < 0) PyErr_Clear();
  });
}

// NumPy 2.4 reads a ufunc's list of loops without a lock. Later releases lock a dictionary.
void add_loops_safely(runtime::FunctionRef<void()> add) {
  const Owned ufunc(numpy_ufunc("add"));
  const bool is_list = PyList_Check(reinterpret_cast<PyUFuncObject*>(ufunc.get())->_loops);
  is_list ? with_others_paused(add) : add();
}

#else

void reserve_type_number(PyArray_DescrProto) {}
void add_loops_safely(runtime::FunctionRef<void()> add) { add(); }

#endif

}  // namespace narrowfloat::numpy
