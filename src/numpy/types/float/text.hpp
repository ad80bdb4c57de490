// Narrow values as text: printing, and the readers that NumPy asks a dtype for.
#pragma once

#include <cstdio>
#include <string>

#include "numpy/api.hpp"

namespace narrowfloat::numpy {

// The fewest digits that read back as this code; for 8 bits and fewer, as this float32, since 0.2
// would read back as e8m0's 0.25 but mislead anyone else. A whole number below a million is exact,
// since 4096.0 is no longer than 4100.0; larger ones get an exponent.
Owned shortest_text(const Codec& codec, std::uint32_t code);

// For np.fromstring and np.fromfile.
int read_from_string(char* text, void* out, char** end, PyArray_Descr* descr);
int read_from_file(std::FILE* file, void* out, char*, PyArray_Descr* descr);

}  // namespace narrowfloat::numpy
