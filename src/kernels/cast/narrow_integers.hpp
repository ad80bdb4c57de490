#pragma once

#include "kernels/element.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

// An IntegerFormat whose numbers are bytes, so that a loop over it fills a vector with elements.
class NarrowIntegers {
 public:
  explicit NarrowIntegers(Element element)
      : mask_(static_cast<std::uint8_t>(element.integer_format().mask())),
        min_(static_cast<std::int8_t>(element.integer_format().min())) {}

  // Decodes.
  NARROWFLOAT_INLINE std::int8_t operator()(std::uint8_t code) const {
    return static_cast<std::int8_t>((static_cast<std::uint8_t>(code - min_) & mask_) + min_);
  }

  NARROWFLOAT_INLINE std::uint8_t encode(auto value) const {
    return static_cast<std::uint8_t>(value) & mask_;
  }

 private:
  std::uint8_t mask_;
  std::int8_t min_;
};

}  // namespace narrowfloat::NARROWFLOAT_TARGET
