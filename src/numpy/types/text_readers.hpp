#pragma once

#include <cstdio>

#include "numpy/api.hpp"

namespace narrowfloat::numpy {

// For np.fromstring and np.fromfile.
int read_from_string(char* text, void* out, char** end, PyArray_Descr* descr);
int read_from_file(std::FILE* file, void* out, char*, PyArray_Descr* descr);

}  // namespace narrowfloat::numpy
