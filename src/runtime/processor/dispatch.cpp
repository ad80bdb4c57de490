#include "runtime/processor/dispatch.hpp"

#include <cstdlib>
#include <stdexcept>
#include <string>

#include "simd/feature_set.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#elif defined(__aarch64__) && defined(__APPLE__)
#include <sys/sysctl.h>
#elif defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

narrowfloat::FeatureSet narrowfloat::features_in_use = 0;

namespace narrowfloat::runtime {
namespace {

#if defined(__x86_64__)
// Clang before 19 has no name for this feature in __builtin_cpu_supports.
[[maybe_unused]] bool has_f16c() {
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

struct KnownFeature {
  Feature feature;
  std::string_view name, set;
  bool is_present;
};

std::vector<KnownFeature> known_features() {
  return {
#if defined(__x86_64__)
      {Feature::vbmi, "vbmi", "avx512", __builtin_cpu_supports("avx512vbmi") != 0},
      {Feature::bf16, "bf16", "avx512", __builtin_cpu_supports("avx512bf16") != 0},
#elif defined(__aarch64__)
      {Feature::bf16, "bf16", "neon", has_bf16()},
#endif
  };
}

// What a name in NARROWFLOAT_ISA stands for.
struct Choice {
  std::string_view name;
  Isa isa;
  FeatureSet present;  // the set's features that this processor has
  FeatureSet used;
};

std::vector<Choice> available_choices() {
  std::vector<Choice> choices;
  const auto add = [&](std::string_view set, Isa isa) {
    FeatureSet present = 0;
    for (const KnownFeature& known : known_features())
      if (known.set == set && known.is_present) present |= bit_of(known.feature);
    // Two sets have one name without their features, and another with them.
    choices.push_back({set == "avx512" ? "avx512bw" : set, isa, present, 0});
    const bool has_bf16 = present & bit_of(Feature::bf16);
    if (set == "avx512" && has_bf16 && (present & bit_of(Feature::vbmi)))
      choices.push_back({"avx512", isa, present, present});
    if (set == "neon" && has_bf16) choices.push_back({"neon_bf16", isa, present, present});
  };
#define ADD_IF_SUPPORTED(name, is_supported) \
  if (is_supported) add(#name, Isa::name);
  NARROWFLOAT_FOR_EACH_ISA(ADD_IF_SUPPORTED)
#undef ADD_IF_SUPPORTED
  return choices;
}

Choice choose(std::string_view requested) {
  const std::vector<Choice> choices = available_choices();
  Choice best = choices.back();
  best.used = best.present;
  // "avx512" uses BF16 and VBMI where they are present, and does not require them.
  if (requested.empty() || (requested == "avx512" && best.name == "avx512bw")) return best;

  std::string names;
  for (Choice choice : choices) {
    if (choice.name == requested) return choice;
    names += (names.empty() ? "'" : ", '") + std::string(choice.name) + "'";
    if (choice.used != 0) continue;
    for (const KnownFeature& known : known_features()) {
      choice.used = choice.present & bit_of(known.feature);
      if (choice.used == 0) continue;
      const std::string name = std::string(choice.name) + "+" + std::string(known.name);
      if (name == requested) return choice;
      names += ", '" + name + "'";
    }
  }
  throw std::invalid_argument("NARROWFLOAT_ISA must be one of " + names +
                              " on this processor; got '" + std::string(requested) + "'");
}

const Choice& active_choice() {
  static const Choice active = [] {
    const char* const requested = std::getenv("NARROWFLOAT_ISA");
    const Choice choice = choose(requested ? requested : "");
    features_in_use = choice.used;
    return choice;
  }();
  return active;
}

}  // namespace

std::vector<std::string_view> available_isa_names() {
  std::vector<std::string_view> names;
  for (const Choice& choice : available_choices()) names.push_back(choice.name);
  return names;
}

Isa active_isa() { return active_choice().isa; }
std::string_view active_isa_name() { return active_choice().name; }

std::vector<std::string_view> active_feature_names() {
  std::vector<std::string_view> names;
  for (const KnownFeature& known : known_features())
    if (active_choice().used & bit_of(known.feature)) names.push_back(known.name);
  return names;
}

}  // namespace narrowfloat::runtime
