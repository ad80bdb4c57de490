// The GIL, and the border between C++ exceptions and Python's.
#pragma once

#include <Python.h>

#include <exception>
#include <new>
#include <type_traits>
#ifdef __GLIBCXX__
#include <cxxabi.h>
#endif

#include "numpy/python_error.hpp"

namespace narrowfloat::numpy {

class HoldGil {
 public:
  HoldGil() : state_(PyGILState_Ensure()) {}
  HoldGil(const HoldGil&) = delete;
  ~HoldGil() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

// Work on up to this many elements is over so soon that handing the GIL over would not pay.
inline constexpr std::size_t short_work = 1 << 14;

class ReleaseGil {
 public:
  ReleaseGil() : state_(PyEval_SaveThread()) {}
  // Keeps the GIL if the work is short.
  explicit ReleaseGil(std::size_t elements)
      : state_(elements > short_work ? PyEval_SaveThread() : nullptr) {}
  ReleaseGil(bool) = delete;
  ReleaseGil(const ReleaseGil&) = delete;
  // While Python exits, it ends a daemon thread here by unwinding its stack.
  ~ReleaseGil() noexcept(false) {
    if (state_ != nullptr) PyEval_RestoreThread(state_);
  }

 private:
  PyThreadState* state_;
};

// Sets Python's exception from the C++ one that is being handled.
inline void translate_exception() {
  const auto set = [](PyObject* type, const char* message) {
    const HoldGil gil;
    PyErr_SetString(type, message);
  };
  try {
    throw;
  } catch (const PythonError&) {
#ifdef __GLIBCXX__
  } catch (const abi::__forced_unwind&) {
    throw;  // the thread is being ended, which must not be stopped
#endif
  } catch (const std::bad_alloc&) {
    const HoldGil gil;
    PyErr_NoMemory();
  } catch (const std::exception& error) {
    set(PyExc_RuntimeError, error.what());
  } catch (...) {
    set(PyExc_RuntimeError, "an unknown C++ exception");
  }
}

// Runs the body of a callback, with or without the GIL: an exception becomes null or -1.
template <class Body>
auto guarded(Body body) -> decltype(body()) {
  try {
    return body();
  } catch (...) {
    translate_exception();
  }
  if constexpr (std::is_pointer_v<decltype(body())>) {
    return nullptr;
  } else {
    return static_cast<decltype(body())>(-1);
  }
}

}  // namespace narrowfloat::numpy
