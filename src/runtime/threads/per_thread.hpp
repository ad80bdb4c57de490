// Thread-local storage for values that have destructors.
#pragma once

namespace narrowfloat::runtime {

#if defined(_WIN32)
// A pointer for each thread, which Windows passes to `destroy` when that thread ends.
class ThreadSlot {
 public:
  explicit ThreadSlot(void (*destroy)(void*));
  void* get() const;
  void set(void* value) const;

 private:
  unsigned long index_;
};
#endif

// This thread's only `Value`. Use it in place of a thread_local variable that has a destructor:
// MinGW may free such a variable's storage first, and then run the destructor on it.
template <class Value>
Value& per_thread() {
#if defined(_WIN32)
  static const ThreadSlot slot([](void* value) { delete static_cast<Value*>(value); });
  void* value = slot.get();
  if (value == nullptr) slot.set(value = new Value());
  return *static_cast<Value*>(value);
#else
  thread_local Value value;
  return value;
#endif
}

}  // namespace narrowfloat::runtime
