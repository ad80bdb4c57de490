#pragma once

namespace narrowfloat {

// What a reduction with the operation may be turned into.
enum class Fold { sequence, sum, product, maximum, minimum, fmax, fmin };
constexpr bool is_extreme(Fold fold) { return fold >= Fold::maximum; }

}  // namespace narrowfloat
