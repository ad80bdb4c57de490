// The mode that `with nf.rounding(...)` has set for this thread or task. All of it needs the GIL.
#pragma once

#include <memory>

#include "numpy/api.hpp"
#include "runtime/elementwise/rounded.hpp"

namespace narrowfloat::numpy {

using SharedMode = std::shared_ptr<runtime::RoundingMode>;

// In all threads and tasks. While there are none, nothing looks at the context.
inline std::atomic<std::size_t> live_rounding_modes{0};

void prepare_rounding_context();

SharedMode look_up_rounding_mode();

// Null outside `nf.rounding`, and for the steps of the package's own functions.
inline SharedMode current_rounding_mode() {
  if (live_rounding_modes.load(std::memory_order_relaxed) == 0) [[likely]]
    return nullptr;
  return look_up_rounding_mode();
}

// Loops run without the GIL, so `get_loop` hands them the mode in their auxiliary data.
NpyAuxData* as_auxdata(SharedMode mode);
runtime::RoundingMode& mode_in(NpyAuxData* auxdata);

}  // namespace narrowfloat::numpy
