#include "runtime/dispatch.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace narrowfloat::runtime {
namespace {

#if defined(__x86_64__)
// Clang before 19 has no name for this feature in __builtin_cpu_supports.
bool has_f16c() {
  unsigned a, b, c, d;
  return __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
}
#endif

Isa choose_isa() {
  const std::vector<Isa> available = available_isas();
  const char* const requested = std::getenv("NARROWFLOAT_ISA");
  if (requested == nullptr || *requested == '\0') return available.back();

  std::string names;
  for (const Isa isa : available) {
    if (name_of(isa) == requested) return isa;
    names += (names.empty() ? "'" : ", '") + std::string(name_of(isa)) + "'";
  }
  // BF16 and VBMI are used where present, not required.
  if (name_of(available.back()) == "avx512bw" && std::string_view(requested) == "avx512")
    return available.back();
  throw std::invalid_argument("NARROWFLOAT_ISA must be one of " + names +
                              " on this processor; got '" + requested + "'");
}

}  // namespace

std::string_view name_of(Isa isa) {
#define NAME(name, is_supported) #name,
  constexpr std::string_view names[] = {NARROWFLOAT_FOR_EACH_ISA(NAME)};
#undef NAME
  return names[static_cast<int>(isa)];
}

std::vector<Isa> available_isas() {
  std::vector<Isa> available;
#define ADD_IF_SUPPORTED(name, is_supported) \
  if (is_supported) available.push_back(Isa::name);
  NARROWFLOAT_FOR_EACH_ISA(ADD_IF_SUPPORTED)
#undef ADD_IF_SUPPORTED
  return available;
}

Isa active_isa() {
  static const Isa isa = choose_isa();
  return isa;
}

}  // namespace narrowfloat::runtime
