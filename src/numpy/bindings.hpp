// What the module asks of this layer. Including it brings in none of NumPy's API.
// Each function needs the GIL, and may throw PythonError.
#pragma once

#include <Python.h>

#include <narrowfloat/codec.hpp>
#include <narrowfloat/integers.hpp>
#include <string>

#include "numpy/python_error.hpp"
#include "runtime/cast/controlled.hpp"

namespace narrowfloat::numpy {

// Comes first. Puts the ufuncs that NumPy lacks in the dictionary.
void initialize(PyObject* own_ufuncs);

// Registers a dtype, and returns its scalar type, borrowed. For one thread at a time, and only the
// first may be called after import.
PyObject* register_format(const Format& format, const std::string& stored_name);
PyObject* register_integer(const IntegerFormat& format, const std::string& stored_name);
PyObject* register_complex(const std::string& name, PyTypeObject* part_type,
                           const std::string& stored_name);

// `target` is an array of the same shape, or the dtype of a new one. `random` is null, or an array
// of that shape with each element's random bits. Returns a new reference.
PyObject* cast_to(PyObject* source, PyObject* target, const runtime::CastControl& control,
                  PyObject* random = nullptr);

// The context variable of `nf.rounding`, borrowed, and a new mode to put in it.
PyObject* rounding_variable();
PyObject* make_rounding_mode(RoundingOptions options, std::uint64_t seed, int random_bits);

}  // namespace narrowfloat::numpy
