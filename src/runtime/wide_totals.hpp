// The unrounded totals behind a reduction's narrow output.
//
// NumPy hands a reduction over in pieces, and between pieces keeps only the output, in its narrow
// dtype. So each output element has a wider total here, found by its address, which is trusted for
// as long as the output still holds the code that was last written with it.
#pragma once

#include <memory>
#include <unordered_map>

#include "runtime/definition.hpp"

namespace narrowfloat::runtime {

class WideTotals {
 public:
  // Sums or multiplies `terms` into `out`: into one element if its stride is zero, else pairwise.
  Flags fold_into(const Operation& operation, const Operand& out, const Operand& terms,
                  std::size_t n);

  // Tells that `n` elements were copied, so that their totals follow them in and out of buffers.
  void note_copy(const Operand& from, const Operand& to, std::size_t n);

 private:
  static constexpr std::size_t page_length = 2048;
  struct Page {
    float totals[page_length];
    std::uint16_t written[page_length];
  };
  struct Slot {
    Page* page;
    std::size_t index;
  };

  Slot find(const char* address, bool create);
  void put_back_current();
  Flags fold_into_one(const Operation& operation, char* out, const Operand& terms, std::size_t n);

  const Codec* codec_ = nullptr;
  std::unordered_map<std::uintptr_t, std::unique_ptr<Page>> pages_;
  std::uintptr_t last_key_ = 0;
  Page* last_page_ = nullptr;

  // The element last reduced into has float64, and needs no page unless another follows it.
  char* current_ = nullptr;
  double current_total_ = 0;
  std::uint32_t current_code_ = 0;
};

}  // namespace narrowfloat::runtime
