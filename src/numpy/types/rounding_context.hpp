// The mode that `with nf.rounding(...)` has set for this thread or task. All of it needs the GIL.
#pragma once

#include <memory>

#include "numpy/api.hpp"
#include "runtime/elementwise/rounded.hpp"
#include "runtime/threads/function_ref.hpp"

namespace narrowfloat::numpy {

using SharedMode = std::shared_ptr<runtime::RoundingMode>;

// In all threads and tasks. While there are none, nothing looks at the context.
inline std::atomic<std::size_t> live_rounding_modes{0};

void prepare_rounding_context();

SharedMode look_up_rounding_mode();

// Null outside `nf.rounding`, and while its mode is suspended.
inline SharedMode current_rounding_mode() {
  if (live_rounding_modes.load(std::memory_order_relaxed) == 0) [[likely]]
    return nullptr;
  return look_up_rounding_mode();
}

// Our own functions cast and compute as steps toward a result that they promise, so the mode is
// `suspended` while they run. It is `resumed` where they call back into the user's library.
enum class ModeInCall { unchanged, suspended, resumed };

PyObject* call_with_live_modes(ModeInCall wanted, runtime::FunctionRef<PyObject*()> call);

// `call()` returns a new reference, or null with an error set.
template <class Call>
PyObject* call_with_mode(ModeInCall wanted, const Call& call) {
  if (live_rounding_modes.load(std::memory_order_relaxed) == 0 || wanted == ModeInCall::unchanged)
      [[likely]]
    return call();
  return call_with_live_modes(wanted, call);
}

// Loops run without the GIL, so `get_loop` hands them the mode in their auxiliary data.
NpyAuxData* as_auxdata(SharedMode mode);
runtime::RoundingMode& mode_in(NpyAuxData* auxdata);

}  // namespace narrowfloat::numpy
