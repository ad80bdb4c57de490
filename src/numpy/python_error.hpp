#pragma once

namespace narrowfloat::numpy {

// Thrown once a Python exception has been set.
struct PythonError {};

}  // namespace narrowfloat::numpy
