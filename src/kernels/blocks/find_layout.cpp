#include "block_layouts.hpp"
#include "kernels/blocks/runs.hpp"

namespace narrowfloat::NARROWFLOAT_TARGET {

#define DECLARE(file) extern const BlockLayout file##_layout;
NARROWFLOAT_FOR_EACH_LAYOUT(DECLARE)

const BlockLayout* find_layout(std::string_view name, const BlockScheme& scheme) {
#define ADDRESS(file) &file##_layout,
  for (const BlockLayout* layout : {NARROWFLOAT_FOR_EACH_LAYOUT(ADDRESS)}) {
    if (name.empty() ? layout->serves && layout->serves(scheme) : layout->name == name)
      return layout;
  }
  static constexpr BlockLayout any_planes{.decode = decode_planes};
  return name.empty() ? &any_planes : nullptr;
}

}  // namespace narrowfloat::NARROWFLOAT_TARGET
