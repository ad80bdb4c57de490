// The hooks through which np.fromstring and np.fromfile parse numbers as text.
#pragma once

#include <cstdio>

#include "numpy/api.hpp"

namespace narrowfloat::numpy {

int read_from_string(char* text, void* out, char** end, PyArray_Descr* descr);
int read_from_file(std::FILE* file, void* out, char*, PyArray_Descr* descr);

}  // namespace narrowfloat::numpy
