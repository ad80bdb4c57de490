#include "numpy/compat/redirect.hpp"

#include <structmember.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <string_view>

#include "numpy/api.hpp"
#include "numpy/compat/publish.hpp"
#include "numpy/identity_map.hpp"
#include "numpy/types/rounding_context.hpp"

namespace narrowfloat::numpy {
namespace {

AnyInvolves any_involves;
PyObject* skips_the_rest;

bool involves(PyObject* value) { return any_involves(&value, 1); }

Py_ssize_t size_of(PyObject* tuple) { return tuple ? PyTuple_GET_SIZE(tuple) : 0; }

struct Replacements {
  PyObject* callables;  // a tuple
  ModeInCall mode;
};

// Turns the rules among them into callables. The result is never freed.
const Replacements* bind_rules(Replacements unbound, PyObject* original) {
  PyObject* const given = unbound.callables;
  Owned replacements = own(PyTuple_New(PyTuple_GET_SIZE(given)));
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(given); ++i) {
    PyObject* const entry = PyTuple_GET_ITEM(given, i);
    // A bound method passes the original on without a frame of Python's.
    PyObject* const callable =
        PyCallable_Check(entry)
            ? Py_NewRef(entry)
            : checked(PyMethod_New(own(PyObject_GetAttrString(entry, "apply")).get(), original));
    PyTuple_SET_ITEM(replacements.get(), i, callable);
  }
  return new Replacements{replacements.release(), unbound.mode};
}

// While `first_offer` runs, its thread and its answer.
std::atomic<unsigned long> watching_thread{0};
PyObject* first_offered;

// The first result of `call(replacement)` that is not NotImplemented, or else that of `original()`.
template <class Call, class Original>
PyObject* try_in_turn(const Replacements* replacements, Call call, Original original) {
  PyObject* const callables = replacements->callables;
  const unsigned long watcher = watching_thread.load(std::memory_order_relaxed);
  if (watcher != 0 && watcher == PyThread_get_thread_ident() && !first_offered) [[unlikely]]
    first_offered = callables;
  for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(callables); ++i) {
    PyObject* const result =
        call_with_mode(replacements->mode, [&] { return call(PyTuple_GET_ITEM(callables, i)); });
    if (result != Py_NotImplemented && result != skips_the_rest) return result;
    Py_DECREF(result);
    if (result == skips_the_rest) break;
  }
  return original();
}

// `original` is called as `callee` would have been.
[[gnu::noinline]] PyObject* offer(const Replacements* replacements, vectorcallfunc original,
                                  PyObject* callee, PyObject* const* arguments, std::size_t count,
                                  PyObject* names) {
  return try_in_turn(
      replacements,
      [&](PyObject* each) { return PyObject_Vectorcall(each, arguments, count, names); },
      [&] { return original(callee, arguments, count, names); });
}

bool is_our_call(PyObject* const* arguments, std::size_t count, PyObject* names) {
  see_published();
  return any_involves(arguments, PyVectorcall_NARGS(count) + size_of(names));
}

// Stands in a dispatcher for its implementation.
struct Switch {
  PyObject_HEAD
  vectorcallfunc vectorcall, call_original;
  PyObject* original;
  const Replacements* replacements;
};

PyTypeObject* switch_type;

PyObject* call_switch(PyObject* self, PyObject* const* arguments, std::size_t count,
                      PyObject* names) {
  const auto& chooser = *reinterpret_cast<Switch*>(self);
  if (!is_our_call(arguments, count, names))
    return chooser.call_original(chooser.original, arguments, count, names);
  return offer(chooser.replacements, chooser.call_original, chooser.original, arguments, count,
               names);
}

// Switches live as long as NumPy does, so they never give their references back.
PyObject* make_switch(PyObject* original, const Replacements* replacements) {
  Switch* made = checked(PyObject_New(Switch, switch_type));
  made->vectorcall = call_switch;
  const vectorcallfunc direct = PyVectorcall_Function(original);
  made->call_original = direct ? direct : PyObject_Vectorcall;
  made->original = Py_NewRef(original);
  made->replacements = replacements;
  return object(made);
}

// To anyone who looks, a switch is its original: it has that name, docstring, code and class.
PyObject* get_attribute(PyObject* self, PyObject* name) {
  PyObject* original = reinterpret_cast<Switch*>(self)->original;
  if (PyUnicode_CompareWithASCIIString(name, "__reduce_ex__") == 0)
    return PyObject_GenericGetAttr(self, name);
  return PyObject_GetAttr(original, name);
}

PyObject* pickle_by_name(PyObject* self, PyObject*) {
  return PyObject_GetAttrString(self, "__qualname__");
}

PyMethodDef pickling[] = {{"__reduce_ex__", pickle_by_name, METH_O, nullptr}, {}};

PyObject* switch_repr(PyObject* self) {
  return PyObject_Repr(reinterpret_cast<Switch*>(self)->original);
}

// Such a function calls its `_implementation` once no argument's __array_function__ has answered.
PyObject* redirect_dispatcher(PyObject* target, Replacements given) {
  Owned original(PyObject_GetAttrString(target, "_implementation"));
  if (!original) return PyErr_Clear(), nullptr;
  auto** const fields = reinterpret_cast<PyObject**>(target);
  PyObject** const end = fields + Py_TYPE(target)->tp_basicsize / Py_ssize_t{sizeof(PyObject*)};
  if (std::count(fields, end, original.get()) != 1) return nullptr;
  // The switch takes over the dispatcher's reference.
  publish(*std::find(fields, end, original.get()),
          make_switch(original.get(), bind_rules(given, original.get())));
  Py_DECREF(original.get());
  return original.release();
}

// `subclass` is static, and has only the slots in which it differs.
void derive(PyTypeObject& subclass, PyTypeObject& base) {
  Py_SET_REFCNT(&subclass, 1);
  subclass.tp_name = base.tp_name;
  subclass.tp_base = &base;
  checked(PyType_Ready(&subclass));
  checked(PyDict_DelItemString(subclass.tp_dict, "__doc__"));  // it would hide the callable's
}

// Functions written in Python all start in the interpreter, so one entry serves those redirected.
std::atomic<vectorcallfunc> interpret;
IdentityMap<const Replacements*, 4096> replacements_by_callable;

PyObject* call_function(PyObject* self, PyObject* const* arguments, std::size_t count,
                        PyObject* names) {
  const vectorcallfunc original = interpret;
  // While another thread redirects the function, this one may see its entry before its
  // replacements.
  const Replacements* const replacements =
      is_our_call(arguments, count, names) ? replacements_by_callable.find(self) : nullptr;
  return replacements ? offer(replacements, original, self, arguments, count, names)
                      : original(self, arguments, count, names);
}

// The interpreter may run a function's code without a look at its entry, unless its class is a
// subclass. Python 3.11 does so with any function, and 3.13 with a class's __init__.
PyTypeObject uninlined_function_type;

void forbid_inlining(PyFunctionObject* function) {
  publish(object(function)->ob_type, &uninlined_function_type);
}

#if PY_VERSION_HEX < 0x030C0000
void PyFunction_SetVectorcall(PyFunctionObject* function, vectorcallfunc entry) {
  forbid_inlining(function);
  function->func_version = 0;
  function->vectorcall = entry;
}
#endif

PyObject* copy_function(PyFunctionObject* function) {
  Owned copy(checked(PyFunction_NewWithQualName(function->func_code, function->func_globals,
                                                function->func_qualname)));
  auto* const made = reinterpret_cast<PyFunctionObject*>(copy.get());
  for (const auto field : {&PyFunctionObject::func_defaults, &PyFunctionObject::func_kwdefaults,
                           &PyFunctionObject::func_closure, &PyFunctionObject::func_dict})
    made->*field = Py_XNewRef(function->*field);
  return copy.release();
}

PyObject* redirect_function(PyObject* target, Replacements given) {
  auto* const function = reinterpret_cast<PyFunctionObject*>(target);
  Owned original(copy_function(function));
  interpret = PyVectorcall_Function(original.get());
  // Another library may have put an entry of its own there.
  if (function->vectorcall != interpret && function->vectorcall != call_function) return nullptr;
  replacements_by_callable.set(Py_NewRef(target), bind_rules(given, original.get()));
  PyFunction_SetVectorcall(function, call_function);
  if (PyUnicode_CompareWithASCIIString(function->func_name, "__init__") == 0)
    forbid_inlining(function);
  return original.release();
}

template <ModeInCall mode>
PyObject* interpret_with_mode(PyObject* self, PyObject* const* arguments, std::size_t count,
                              PyObject* names) {
  return call_with_mode(mode, [&] { return interpret.load()(self, arguments, count, names); });
}

// NumPy's ufuncs all start in one function too.
std::atomic<vectorcallfunc> run_ufunc;

PyObject* call_ufunc(PyObject* self, PyObject* const* arguments, std::size_t count,
                     PyObject* names) {
  const vectorcallfunc original = run_ufunc;
  return is_our_call(arguments, count, names)
             ? offer(replacements_by_callable.find(self), original, self, arguments, count, names)
             : original(self, arguments, count, names);
}

PyObject* redirect_ufunc(PyObject* target, Replacements given) {
  static PyMethodDef unredirected{
      "ufunc",
      reinterpret_cast<PyCFunction>(
          slot(+[](PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
            return run_ufunc.load()(self, arguments, static_cast<std::size_t>(count), names);
          })),
      METH_FASTCALL | METH_KEYWORDS, nullptr};
  vectorcallfunc& entry = reinterpret_cast<PyUFuncObject*>(target)->vectorcall;
  if (!run_ufunc) run_ufunc = entry;
  // Another library may have put an entry of its own there.
  if (entry == nullptr || entry != run_ufunc) return nullptr;
  PyObject* const original = checked(PyCFunction_New(&unredirected, target));
  replacements_by_callable.set(Py_NewRef(target), bind_rules(given, original));
  publish(entry, &call_ufunc);
  return original;
}

// C gives a function nothing that says which it is, so each redirected one has entries of its own.
struct Builtin {
  PyMethodDef original;
  const Replacements* replacements;
  bool is_method, self_may_be_ours;
};
constexpr std::size_t max_builtins = 64;
Builtin builtins[max_builtins];
std::atomic<std::size_t> builtin_count;

using FastFunction = PyObject* (*)(PyObject*, PyObject* const*, Py_ssize_t, PyObject*);
using PositionalFunction = PyObject* (*)(PyObject*, PyObject* const*, Py_ssize_t);

template <class Function>
Function original_of(const Builtin& builtin) {
  return reinterpret_cast<Function>(reinterpret_cast<void*>(builtin.original.ml_meth));
}

PyObject* call_original(const Builtin& builtin, PyObject* self, PyObject* const* arguments,
                        Py_ssize_t count, PyObject* names) {
  if (builtin.original.ml_flags == METH_O) return builtin.original.ml_meth(self, arguments[0]);
  return builtin.original.ml_flags & METH_KEYWORDS
             ? original_of<FastFunction>(builtin)(self, arguments, count, names)
             : original_of<PositionalFunction>(builtin)(self, arguments, count);
}

[[gnu::noinline]] PyObject* offer_vector(PyObject* self, PyObject* const* arguments,
                                         Py_ssize_t count, PyObject* names,
                                         const Builtin& builtin) {
  const auto original = [&] { return call_original(builtin, self, arguments, count, names); };
  const Py_ssize_t all = count + size_of(names);
  constexpr Py_ssize_t most = 16;  // NumPy refuses as many
  if (all >= most) return original();
  PyObject* with_self[most];
  with_self[0] = self;
  std::copy_n(arguments, all, with_self + 1);
  const auto call = [&](PyObject* callable) {
    return PyObject_Vectorcall(callable, with_self + !builtin.is_method,
                               static_cast<std::size_t>(count + builtin.is_method), names);
  };
  return try_in_turn(builtin.replacements, call, original);
}

[[gnu::noinline]] PyObject* call_with_vector(PyObject* self, PyObject* const* arguments,
                                             Py_ssize_t count, PyObject* names,
                                             const Builtin& builtin) {
  see_published();
  if (any_involves(arguments, count + size_of(names)) ||
      (builtin.self_may_be_ours && involves(self)))
    return offer_vector(self, arguments, count, names, builtin);
  return call_original(builtin, self, arguments, count, names);
}

[[gnu::noinline]] PyObject* call_with_tuple(const Builtin& builtin, PyObject* self,
                                            PyObject* arguments, PyObject* keywords) {
  see_published();
  const auto original = [&] {
    return builtin.original.ml_flags & METH_KEYWORDS
               ? original_of<PyCFunctionWithKeywords>(builtin)(self, arguments, keywords)
               : builtin.original.ml_meth(self, arguments);
  };
  bool is_ours =
      involves(self) || any_involves(PySequence_Fast_ITEMS(arguments), size_of(arguments));
  PyObject* value;
  for (Py_ssize_t i = 0; !is_ours && keywords && PyDict_Next(keywords, &i, nullptr, &value);)
    is_ours = involves(value);
  if (!is_ours) return original();
  const auto call = [&](PyObject* callable) {
    const Owned bound(builtin.is_method ? PyMethod_New(callable, self) : Py_NewRef(callable));
    return bound ? PyObject_Call(bound.get(), arguments, keywords) : nullptr;
  };
  return try_in_turn(builtin.replacements, call, original);
}

[[gnu::noinline]] PyObject* call_bare_method(const Builtin& builtin, PyObject* self) {
  see_published();
  const auto original = [&] { return builtin.original.ml_meth(self, nullptr); };
  const auto call = [&](PyObject* callable) { return PyObject_CallOneArg(callable, self); };
  return involves(self) ? try_in_turn(builtin.replacements, call, original) : original();
}

struct Entries {
  FastFunction vector;
  PositionalFunction positional;
  PyCFunctionWithKeywords tuple_and_keywords;
  PyCFunction tuple, one_argument, bare_method;
};

template <std::size_t i>
constexpr Entries entries_of{
    [](PyObject* self, PyObject* const* arguments, Py_ssize_t count, PyObject* names) {
      return call_with_vector(self, arguments, count, names, builtins[i]);
    },
    [](PyObject* self, PyObject* const* arguments, Py_ssize_t count) {
      return call_with_vector(self, arguments, count, nullptr, builtins[i]);
    },
    [](PyObject* self, PyObject* arguments, PyObject* keywords) {
      return call_with_tuple(builtins[i], self, arguments, keywords);
    },
    [](PyObject* self, PyObject* arguments) {
      return call_with_tuple(builtins[i], self, arguments, nullptr);
    },
    [](PyObject* self, PyObject* argument) {
      return call_with_vector(self, &argument, 1, nullptr, builtins[i]);
    },
    [](PyObject* self, PyObject*) { return call_bare_method(builtins[i], self); }};

constexpr auto entries = []<std::size_t... i>(std::index_sequence<i...>) {
  return std::array{entries_of<i>...};
}(std::make_index_sequence<max_builtins>{});

// A C function's hash comes from its entry, and it may already be a key in NumPy's or others'
// tables.
IdentityMap<Py_hash_t, max_builtins> kept_hashes;
PyTypeObject hash_keeping_type;

void keep_hash(PyObject* function) {
  kept_hashes.set(Py_NewRef(function), PyObject_Hash(function));
  publish(function->ob_type, &hash_keeping_type);
}

PyObject* redirect_builtin(PyObject* target, Replacements given) {
  const bool is_method = Py_IS_TYPE(target, &PyMethodDescr_Type);
  auto* const function = reinterpret_cast<PyCFunctionObject*>(target);
  PyMethodDef& definition =
      *(is_method ? reinterpret_cast<PyMethodDescrObject*>(target)->d_method : function->m_ml);
  const std::size_t index = builtin_count++;
  if (index >= max_builtins || (!is_method && function->m_self == nullptr)) return nullptr;
  const Entries& own_entries = entries[index];
  void* const entry =
      definition.ml_flags == (METH_FASTCALL | METH_KEYWORDS)  ? slot(own_entries.vector)
      : definition.ml_flags == METH_FASTCALL                  ? slot(own_entries.positional)
      : definition.ml_flags == (METH_VARARGS | METH_KEYWORDS) ? slot(own_entries.tuple_and_keywords)
      : definition.ml_flags == METH_VARARGS                   ? slot(own_entries.tuple)
      : definition.ml_flags == METH_O                         ? slot(own_entries.one_argument)
      : definition.ml_flags == METH_NOARGS && is_method       ? slot(own_entries.bare_method)
                                                              : nullptr;
  if (entry == nullptr) return nullptr;
  const bool self_may_be_ours = is_method && PyDescr_TYPE(target) != &PyUFunc_Type;
  Builtin& builtin = builtins[index] = {definition, nullptr, is_method, self_may_be_ours};
  PyObject* original = checked(
      is_method ? PyDescr_NewMethod(PyDescr_TYPE(target), &builtin.original)
                : PyCFunction_NewEx(&builtin.original, function->m_self, function->m_module));
  builtin.replacements = bind_rules(given, original);
  if (!is_method) keep_hash(target);
  publish(definition.ml_meth, reinterpret_cast<PyCFunction>(entry));
  return original;
}

}  // namespace

PyObject* leave_to_numpy() { return Py_NewRef(skips_the_rest); }

PyObject* first_offer(PyObject* call) {
  first_offered = nullptr;
  watching_thread = PyThread_get_thread_ident();
  const Owned result(PyObject_CallNoArgs(call));
  watching_thread = 0;
  checked(result.get());
  return first_offered ? first_offered : Py_None;
}

void prepare_redirects(AnyInvolves test) {
  any_involves = test;
  skips_the_rest = checked(PyObject_CallNoArgs(object(&PyBaseObject_Type)));
  static PyMemberDef members[] = {
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Switch, vectorcall), READONLY, nullptr}, {}};
  PyType_Slot slots[] = {{Py_tp_call, slot(PyVectorcall_Call)},
                         {Py_tp_getattro, slot(get_attribute)},
                         {Py_tp_repr, slot(switch_repr)},
                         {Py_tp_members, members},
                         {Py_tp_methods, pickling},
                         {0, nullptr}};
  PyType_Spec spec{"narrowfloat.Switch", sizeof(Switch), 0,
                   Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_IMMUTABLETYPE |
                       Py_TPFLAGS_DISALLOW_INSTANTIATION,
                   slots};
  switch_type = reinterpret_cast<PyTypeObject*>(checked(PyType_FromSpec(&spec)));

  uninlined_function_type.tp_methods = pickling;
  derive(uninlined_function_type, PyFunction_Type);
  hash_keeping_type.tp_hash = [](PyObject* self) { return kept_hashes.find(self); };
  hash_keeping_type.tp_richcompare = PyCFunction_Type.tp_richcompare;
  derive(hash_keeping_type, PyCFunction_Type);
}

void set_rounding_in(PyObject* target, bool suspends) {
  if (!PyObject_TypeCheck(target, &PyFunction_Type))
    fail(PyExc_TypeError, "expected a function written in Python; got %R", target);
  auto* const function = reinterpret_cast<PyFunctionObject*>(target);
  if (!interpret) interpret = function->vectorcall;
  PyFunction_SetVectorcall(function, suspends ? interpret_with_mode<ModeInCall::suspended>
                                              : interpret_with_mode<ModeInCall::resumed>);
  forbid_inlining(function);
}

PyObject* redirect(PyObject* target, PyObject* callables, bool follows_rounding) {
  const Replacements replacements{callables,
                                  follows_rounding ? ModeInCall::unchanged : ModeInCall::suspended};
  if (std::string_view(Py_TYPE(target)->tp_name) == "numpy._ArrayFunctionDispatcher")
    return redirect_dispatcher(target, replacements);
  if (PyObject_TypeCheck(target, &PyFunction_Type)) return redirect_function(target, replacements);
  if (Py_IS_TYPE(target, &PyUFunc_Type)) return redirect_ufunc(target, replacements);
  const bool is_builtin = Py_IS_TYPE(target, &PyMethodDescr_Type) || PyCFunction_CheckExact(target);
  return is_builtin ? redirect_builtin(target, replacements) : nullptr;
}

}  // namespace narrowfloat::numpy
