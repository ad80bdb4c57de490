#include "numpy/types/rounding_context.hpp"

#include "numpy/bindings.hpp"

namespace narrowfloat::numpy {
namespace {

constexpr char capsule_name[] = "narrowfloat.RoundingMode";

// Holds a tuple of the open blocks, innermost last. Each is a list of its mode, or an empty one.
PyObject* variable;
// Holds the mode that is suspended, or None. A block that opens meanwhile has a mode of its own,
// and so takes effect.
PyObject* suspended_variable;

struct ModeData : NpyAuxData {
  SharedMode mode;
};

Owned value_of(PyObject* context_variable) {
  PyObject* value;
  checked(PyContextVar_Get(context_variable, nullptr, &value));
  return Owned(value);
}

// The capsule of the innermost block that is open, or null.
Owned innermost_mode() {
  const Owned blocks = value_of(variable);
  for (Py_ssize_t i = blocks ? PyTuple_GET_SIZE(blocks.get()) : 0; i-- > 0;) {
    if (Owned capsule = item_at(PyTuple_GET_ITEM(blocks.get(), i), 0)) return capsule;
  }
  return nullptr;
}

SharedMode* mode_in_capsule(PyObject* capsule) {
  return static_cast<SharedMode*>(PyCapsule_GetPointer(capsule, capsule_name));
}

}  // namespace

void prepare_rounding_context() {
  variable = checked(PyContextVar_New("narrowfloat.rounding", nullptr));
  suspended_variable = checked(PyContextVar_New("narrowfloat.suspended_rounding", nullptr));
}

PyObject* rounding_variable() { return variable; }

// Modes are counted until they are freed, since a task may outlive the block that started it.
PyObject* make_rounding_mode(RoundingOptions options, std::uint64_t seed, int random_bits) {
  auto mode = std::make_unique<SharedMode>(
      std::make_shared<runtime::RoundingMode>(runtime::CastControl{options, seed, random_bits}));
  PyObject* const capsule = checked(PyCapsule_New(mode.get(), capsule_name, [](PyObject* self) {
    delete mode_in_capsule(self);
    --live_rounding_modes;
  }));
  mode.release();
  ++live_rounding_modes;
  return capsule;
}

SharedMode look_up_rounding_mode() {
  const Owned mode = innermost_mode();
  if (!mode || mode == value_of(suspended_variable)) return nullptr;
  return *checked(mode_in_capsule(mode.get()));
}

PyObject* call_with_live_modes(ModeInCall wanted, runtime::FunctionRef<PyObject*()> call) {
  return guarded([&] {
    const Owned mode = innermost_mode();
    if (!mode) return call();
    const Owned token = own(PyContextVar_Set(
        suspended_variable, wanted == ModeInCall::suspended ? mode.get() : Py_None));
    Owned result(call());
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    checked(PyContextVar_Reset(suspended_variable, token.get()));
    PyErr_Restore(type, value, traceback);
    return result.release();
  });
}

NpyAuxData* as_auxdata(SharedMode mode) {
  auto* const data = new ModeData{{}, std::move(mode)};
  data->free = [](NpyAuxData* self) { delete static_cast<ModeData*>(self); };
  data->clone = [](NpyAuxData* self) -> NpyAuxData* {
    return new (std::nothrow) ModeData(*static_cast<ModeData*>(self));
  };
  return data;
}

runtime::RoundingMode& mode_in(NpyAuxData* auxdata) {
  return *static_cast<ModeData*>(auxdata)->mode;
}

}  // namespace narrowfloat::numpy
