// Products as a GPU's matrix unit adds them up.
#pragma once

#include "kernels/kernels.hpp"

namespace narrowfloat::emulated {

// In the order of `METHODS` in _gpus/units.py.
enum class Method { nvidia, cdna3, cdna3_fp8, cdna2, fma };

// How the unit adds. docs/gpus.md describes the steps.
struct Adder {
  Method method;
  std::size_t group;              // products that are added to the total at once
  std::size_t products_per_term;  // these are added exactly before anything is cut
  int fraction_bits;              // of each term, below the group's greatest exponent
  int least_exponent;             // the group's exponent is never less
  int kept_bits;                  // of a float32 total
  bool float16_total;
};

// One side of a product. Its lines are the left side's rows, or the right side's columns.
struct Operand {
  const float* elements;  // [step along the inner axis][line]
  // Each is [step / block][line], or null. The unit applies the first, and promotion the second.
  const float *scales, *promotion_scales;
  std::size_t lines, block;
  int least_exponent, least_scale_exponent;  // what a subnormal counts as
};

inline constexpr std::size_t tile_side = 64, most_steps = 128, panel_lines = 8;

// One step along the inner axis, for a few lines. A double holds every product exactly.
struct Step {
  double values[panel_lines];
  double powers[panel_lines];  // two to the exponent that the unit sees; zero for a zero
};

struct alignas(64) Tile {
  using Panels = Step[tile_side / panel_lines][most_steps];
  Panels left, right;
  float left_floats[most_steps][tile_side], right_floats[most_steps][tile_side];  // for cdna2, fma
  double totals[tile_side][tile_side];                                            // the unit's
  double promoted[tile_side][tile_side];  // the float32 sums of those
};

struct Range {
  std::size_t first, count;
};

struct Kernels {
  // Adds the products of `steps`, which start a group, to the tile's totals.
  void (*accumulate)(const Adder&, const Operand& left, Range rows, const Operand& right,
                     Range columns, Range steps, Tile&);
  // Adds the tile's totals, times the promotion scales at `step`, to its promoted sums.
  void (*promote)(const Operand& left, Range rows, const Operand& right, Range columns,
                  std::size_t step, Tile&);

  template <Isa>
  static const Kernels& built_for();
};

}  // namespace narrowfloat::emulated
