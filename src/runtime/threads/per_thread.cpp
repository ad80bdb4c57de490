#include "runtime/threads/per_thread.hpp"

#if defined(_WIN32)
#include <windows.h>

#include <new>

namespace narrowfloat::runtime {

ThreadSlot::ThreadSlot(void (*destroy)(void*)) : index_(FlsAlloc(destroy)) {
  if (index_ == FLS_OUT_OF_INDEXES) throw std::bad_alloc();
}

void* ThreadSlot::get() const { return FlsGetValue(index_); }

void ThreadSlot::set(void* value) const {
  if (!FlsSetValue(index_, value)) throw std::bad_alloc();
}

}  // namespace narrowfloat::runtime
#endif
