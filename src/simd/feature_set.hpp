// A feature is a few instructions that only some processors of an instruction set have.
#pragma once

namespace narrowfloat {

enum class Feature { vbmi, bf16 };

using FeatureSet = unsigned;
constexpr FeatureSet bit_of(Feature feature) { return 1u << static_cast<int>(feature); }

// runtime/processor/dispatch.cpp sets this once, before it hands out any kernel.
extern FeatureSet features_in_use;

}  // namespace narrowfloat
