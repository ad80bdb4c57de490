#include "numpy/signals.hpp"

#include <chrono>

#include "numpy/api.hpp"

namespace narrowfloat::numpy {
namespace {

// Taking the GIL from a busy thread costs 5 ms, so this bounds the loss at 5%.
constexpr std::chrono::milliseconds interval{100};

unsigned long main_thread;
std::chrono::steady_clock::time_point next_check;  // belongs to the main thread

}  // namespace

void note_main_thread() {
  const Owned thread = own(PyObject_CallNoArgs(import_from("threading", "main_thread").get()));
  main_thread = PyLong_AsUnsignedLong(own(PyObject_GetAttrString(thread.get(), "ident")).get());
}

void check_signals() {
  if (PyThread_get_thread_ident() != main_thread) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_check) return;
  next_check = now + interval;
  const HoldGil gil;
  checked(PyErr_CheckSignals());
}

}  // namespace narrowfloat::numpy
