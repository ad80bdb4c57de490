#include "numpy/types/rounding_context.hpp"

#include <algorithm>
#include <string_view>

#include "numpy/bindings.hpp"

namespace narrowfloat::numpy {
namespace {

constexpr char capsule_name[] = "narrowfloat.RoundingMode";

// Holds a tuple of the open blocks, innermost last. Each is a list of its mode, or an empty one.
PyObject* variable;
PyObject* name_key;

struct ModeData : NpyAuxData {
  SharedMode mode;
};

// Who is asking for an operation, judged by the module of the Python code that is running.
enum class Asker { user, go_between, internals };

// The first row that fits is taken. Any other module is a user's.
constexpr std::pair<std::string_view, Asker> askers[] = {
    {"narrowfloat._functions.copies", Asker::go_between},  // astype that changes the layout
    {"narrowfloat._functions.filling", Asker::go_between},
    {"narrowfloat._functions.twins", Asker::go_between},
    {"narrowfloat", Asker::internals},
    {"numpy._core.arrayprint", Asker::internals},
    {"numpy._core.getlimits", Asker::internals},  // finfo keeps what it has computed
    {"numpy", Asker::go_between}};

Asker asker_in(PyFrameObject* frame) {
  const Owned globals(PyFrame_GetGlobals(frame));
  const Owned name = item_in_dict(globals.get(), name_key);
  if (!name || !PyUnicode_Check(name.get()) || !PyUnicode_IS_ASCII(name.get())) return Asker::user;
  const std::string_view module = checked(PyUnicode_AsUTF8(name.get()));
  for (const auto& [package, asker] : askers) {
    if (module == package || (module.starts_with(package) && module[package.size()] == '.'))
      return asker;
  }
  return Asker::user;
}

// Statistics, parsers, `quantize` and the like cast and compute as steps toward a result that they
// promise. Asking the stack exempts them all, with nothing for a new function to remember.
bool is_asked_by_internals() {
  for (Owned held(Py_XNewRef(object(PyEval_GetFrame()))); held;) {
    auto* const frame = reinterpret_cast<PyFrameObject*>(held.get());
    const Asker asker = asker_in(frame);
    if (asker != Asker::go_between) return asker == Asker::internals;
    held = Owned(object(PyFrame_GetBack(frame)));
  }
  return false;
}

SharedMode* mode_in_capsule(PyObject* capsule) {
  return static_cast<SharedMode*>(PyCapsule_GetPointer(capsule, capsule_name));
}

}  // namespace

void prepare_rounding_context() {
  variable = checked(PyContextVar_New("narrowfloat.rounding", nullptr));
  name_key = checked(PyUnicode_InternFromString("__name__"));
}

PyObject* rounding_variable() { return variable; }

// Modes are counted until they are freed, since a task may outlive the block that started it.
PyObject* make_rounding_mode(RoundingOptions options, std::uint64_t seed) {
  auto mode = std::make_unique<SharedMode>(std::make_shared<runtime::RoundingMode>(options, seed));
  PyObject* const capsule = checked(PyCapsule_New(mode.get(), capsule_name, [](PyObject* self) {
    delete mode_in_capsule(self);
    --live_rounding_modes;
  }));
  mode.release();
  ++live_rounding_modes;
  return capsule;
}

SharedMode look_up_rounding_mode() {
  PyObject* value;
  checked(PyContextVar_Get(variable, nullptr, &value));
  const Owned blocks(value);
  for (Py_ssize_t i = blocks ? PyTuple_GET_SIZE(value) : 0; i-- > 0;) {
    if (const Owned capsule = item_at(PyTuple_GET_ITEM(value, i), 0))
      return is_asked_by_internals() ? nullptr : *checked(mode_in_capsule(capsule.get()));
  }
  return nullptr;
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
