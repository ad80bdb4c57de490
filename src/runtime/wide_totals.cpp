#include "runtime/wide_totals.hpp"

#include <algorithm>

#include "runtime/dispatch.hpp"
#include "runtime/narrow_format.hpp"
#include "runtime/reduce.hpp"

namespace narrowfloat::runtime {

WideTotals::Slot WideTotals::find(const char* address, bool create) {
  const std::uintptr_t element = reinterpret_cast<std::uintptr_t>(address) >> (codec_->bytes - 1);
  const std::uintptr_t key = element / page_length;
  if (key != last_key_ || last_page_ == nullptr) {
    auto found = pages_.find(key);
    if (found == pages_.end()) {
      if (!create) return {nullptr, 0};
      auto page = std::make_unique<Page>();
      if (!codec_->format.has_zero()) std::ranges::fill(page->totals, float(codec_->to_double(0)));
      found = pages_.emplace(key, std::move(page)).first;
    }
    last_key_ = key;
    last_page_ = found->second.get();
  }
  return {last_page_, element % page_length};
}

void WideTotals::put_back_current() {
  if (current_ == nullptr) return;
  const auto [page, index] = find(current_, true);
  page->totals[index] = static_cast<float>(current_total_);
  page->written[index] = static_cast<std::uint16_t>(current_code_);
  current_ = nullptr;
}

Flags WideTotals::fold_into_one(const Operation& operation, char* out, const Operand& terms,
                                std::size_t n) {
  const std::uint32_t stored = load_code(*codec_, out);
  if (out != current_ || stored != current_code_) {
    put_back_current();
    const auto [page, index] = find(out, false);
    const bool trusted = page != nullptr && page->written[index] == stored;
    current_total_ = trusted ? page->totals[index] : codec_->to_double(stored);
    current_ = out;
  }
  const Flags flags = fold(operation, current_total_, terms, n);
  const auto rounded = codec_->from_result(current_total_);
  store_code(*codec_, out, current_code_ = rounded.code);
  return flags | rounded.flags;
}

Flags WideTotals::fold_into(const Operation& operation, const Operand& out, const Operand& terms,
                            std::size_t n) {
  codec_ = out.element.codec;
  if (out.stride == 0) return fold_into_one(operation, out.data, terms, n);

  Flags flags = 0;
  if (out.stride != out.size()) {
    for (std::size_t i = 0; i < n; ++i)
      flags |= fold_into_one(operation, out.at(i), terms.from(i), 1);
    return flags;
  }
  put_back_current();
  alignas(64) char buffer[2 * page_length];
  for (std::size_t i = 0, count; i < n; i += count) {
    const auto [page, index] = find(out.at(i), true);
    count = std::min(n - i, page_length - index);
    const char* row = terms.at(i);
    if (terms.stride != terms.size()) {
      kernels<CopyKernels>().gather(row, terms.stride, buffer, count, terms.element.size());
      row = buffer;
    }
    flags |= kernels<ReduceKernels>().fold_row(*codec_, operation.fold, row, out.at(i),
                                               page->totals + index, page->written + index, count);
  }
  return flags;
}

void WideTotals::note_copy(const Operand& from, const Operand& to, std::size_t n) {
  if (from.element.codec != codec_) return;
  put_back_current();
  for (std::size_t i = 0; i < n; ++i) {
    const Slot source = find(from.at(i), false), target = find(to.at(i), source.page != nullptr);
    if (target.page == nullptr) continue;
    // An element that has no total yet must not pick up that of the buffer's last tenant.
    target.page->totals[target.index] =
        source.page ? source.page->totals[source.index] : static_cast<float>(codec_->to_double(0));
    target.page->written[target.index] = source.page ? source.page->written[source.index] : 0;
  }
}

}  // namespace narrowfloat::runtime
