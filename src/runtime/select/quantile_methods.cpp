#include "runtime/select/quantile_methods.hpp"

#include <cmath>
#include <utility>

namespace narrowfloat::runtime {
namespace {

// Hyndman and Fan's continuous methods differ only in these two parameters.
double continuous(double n, double q, double alpha, double beta) {
  return n * q + (alpha + q * (1 - alpha - beta)) - 1;
}

constexpr std::pair<std::string_view, QuantileMethod> methods[] = {
    {"linear", [](double n, double q) { return (n - 1) * q; }},
    {"lower", [](double n, double q) { return std::floor((n - 1) * q); }},
    {"higher", [](double n, double q) { return std::ceil((n - 1) * q); }},
    {"nearest", [](double n, double q) { return std::nearbyint((n - 1) * q); }},
    {"midpoint",
     [](double n, double q) { return (std::floor((n - 1) * q) + std::ceil((n - 1) * q)) / 2; }},
    {"inverted_cdf", [](double n, double q) { return std::ceil(n * q - 1); }},
    {"averaged_inverted_cdf",
     [](double n, double q) { return (std::ceil(n * q - 1) + std::floor(n * q - 1) + 1) / 2; }},
    {"closest_observation", [](double n, double q) { return std::nearbyint(n * q) - 1; }},
    {"interpolated_inverted_cdf", [](double n, double q) { return continuous(n, q, 0, 1); }},
    {"hazen", [](double n, double q) { return continuous(n, q, 0.5, 0.5); }},
    {"weibull", [](double n, double q) { return continuous(n, q, 0, 0); }},
    {"median_unbiased", [](double n, double q) { return continuous(n, q, 1 / 3.0, 1 / 3.0); }},
    {"normal_unbiased", [](double n, double q) { return continuous(n, q, 0.375, 0.375); }},
};

}  // namespace

QuantileMethod quantile_method(std::string_view name) {
  for (const auto& [known, method] : methods) {
    if (known == name) return method;
  }
  return nullptr;
}

}  // namespace narrowfloat::runtime
