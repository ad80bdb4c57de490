// One pass over the terms of a tile of results, in whatever order suits memory.
#pragma once

#include "runtime/reduce/tiles.hpp"

namespace narrowfloat::runtime {

// One number for each result of a tile.
struct alignas(64) Totals {
  double values[Tiling::most_results + SummaryKernels::padding];
};

class Summarizer {
 public:
  // `threads` share the `chunks` of each result's terms. No term lies past `readable_end`.
  Summarizer(const Tiling& tiling, const char* readable_end, std::size_t chunks,
             std::size_t threads)
      : tiling_(tiling), readable_end_(readable_end), chunks_(chunks), threads_(threads) {}

  struct Pass {
    Summary summary;
    bool skips_nan;
    const Totals* centers = nullptr;  // for squared distances
    std::optional<double> initial = {};
  };

  void summarize(const ResultTile& tile, Pass pass, Totals& totals) const;

 private:
  void summarize_chunk(const ResultTile& tile, Pass pass, std::size_t chunk, double* totals) const;

  const Tiling& tiling_;
  const char* readable_end_;
  std::size_t chunks_, threads_;
};

}  // namespace narrowfloat::runtime
