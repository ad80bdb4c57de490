#include "runtime/processor/dispatch.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace narrowfloat::runtime {
namespace {

#if defined(__x86_64__)
// Clang before 19 has no name for this feature in __builtin_cpu_supports.
bool has_f16c() {
  unsigned a, b, c, d;
  return __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
}
#elif defined(__aarch64__)
bool has_bf16() {
#if defined(__APPLE__)
  int present = 0;
  std::size_t size = sizeof present;
  return sysctlbyname("hw.optional.arm.FEAT_BF16", &present, &size, nullptr, 0) == 0 && present;
#elif defined(__linux__)
  constexpr unsigned long hwcap2_bf16 = 1 << 14;  // older C libraries have no name for it
  return getauxval(AT_HWCAP2) & hwcap2_bf16;
#else
  return false;
#endif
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
