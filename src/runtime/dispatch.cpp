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
  if (available.back() == Isa::avx512bw && name_of(Isa::avx512) == requested) return Isa::avx512bw;
  throw std::invalid_argument("NARROWFLOAT_ISA must be one of " + names +
                              " on this processor; got '" + requested + "'");
}

}  // namespace

std::string_view name_of(Isa isa) {
  constexpr std::string_view names[] = {"generic", "neon", "avx2", "avx512bw", "avx512"};
  return names[static_cast<int>(isa)];
}

std::vector<Isa> available_isas() {
  std::vector<Isa> available{Isa::generic};
#if defined(__x86_64__)
#define SUPPORTS __builtin_cpu_supports
  if (!SUPPORTS("avx2") || !SUPPORTS("fma") || !SUPPORTS("bmi2") || !has_f16c()) return available;
  available.push_back(Isa::avx2);
  if (!SUPPORTS("avx512bw") || !SUPPORTS("avx512dq") || !SUPPORTS("avx512vl")) return available;
  available.push_back(Isa::avx512bw);
  if (SUPPORTS("avx512vbmi") && SUPPORTS("avx512bf16")) available.push_back(Isa::avx512);
#undef SUPPORTS
#elif defined(__aarch64__)
  available.push_back(Isa::neon);
#endif
  return available;
}

Isa active_isa() {
  static const Isa isa = choose_isa();
  return isa;
}

}  // namespace narrowfloat::runtime
