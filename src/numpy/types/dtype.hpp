// Creates the DType class of each of our types, with its name, printing and pickling.
#pragma once

#include "numpy/method.hpp"
#include "numpy/types/registry.hpp"

namespace narrowfloat::numpy {

// Makes and registers the DType. The scalar type must exist already.
void create_dtype(NarrowType& type, std::vector<Method> casts, const PyArray_ArrFuncs& functions);

// Lets np.load find the type. Any thread may then use it, so this comes last.
void publish_stored_names(const NarrowType& type);

}  // namespace narrowfloat::numpy
