#pragma once

#include "kernels/element.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// Calls `visit` with a zero of the C++ type of one of NumPy's integers.
template <class Visit>
NARROWFLOAT_INLINE auto with_integer_type(Element::Kind kind, Visit visit) {
  switch (kind) {
    case Element::int8: return visit(std::int8_t{});
    case Element::uint8: return visit(std::uint8_t{});
    case Element::int16: return visit(std::int16_t{});
    case Element::uint16: return visit(std::uint16_t{});
    case Element::int32: return visit(std::int32_t{});
    case Element::uint32: return visit(std::uint32_t{});
    case Element::int64: return visit(std::int64_t{});
    default: return visit(std::uint64_t{});
  }
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
