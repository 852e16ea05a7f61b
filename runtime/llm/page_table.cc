#include "runtime/llm/page_table.h"

#include <algorithm>
#include <utility>

namespace kiln::runtime::llm {

PageTable::Sequence* PageTable::Find(int64_t id) {
  const auto found = std::ranges::lower_bound(sequences_, id, {}, &Sequence::id);
  return found != sequences_.end() && found->id == id ? &*found : nullptr;
}

int64_t PageTable::Add(const Sequence* parent) {
  Sequence sequence = parent != nullptr ? *parent : Sequence();
  for (const int32_t page : sequence.pages) ++owners_[page];
  sequence.id = ++last_id_;
  sequences_.push_back(std::move(sequence));
  return last_id_;
}

void PageTable::Remove(Sequence& sequence) {
  Truncate(sequence, 0);
  sequences_.erase(sequences_.begin() + (&sequence - sequences_.data()));
}

void PageTable::Truncate(Sequence& sequence, int64_t length) {
  sequence.length = length;
  while (std::ssize(sequence.pages) > PagesFor(length)) DropPage(sequence);
}

int64_t PageTable::PagesToExtend(const std::vector<Sequence*>& sequences, int64_t count) const {
  int64_t needed = 0;
  std::vector<int32_t> written;
  for (const Sequence* sequence : sequences) {
    needed += PagesFor(sequence->length + count) - PagesFor(sequence->length);
    if (EndsWithinPage(*sequence)) written.push_back(sequence->pages.back());
  }
  // The last owner of a page keeps it.
  std::ranges::sort(written);
  for (auto first = written.begin(); first != written.end();) {
    const auto end = std::upper_bound(first, written.end(), *first);
    needed += std::min<int64_t>(end - first, owners_[*first] - 1);
    first = end;
  }
  return needed;
}

std::optional<PageTable::Copy> PageTable::PendingCopy(const Sequence& sequence) const {
  if (!EndsWithinPage(sequence) || owners_[sequence.pages.back()] == 1) return std::nullopt;
  return Copy{sequence.pages.back(), NextFree()};
}

void PageTable::Extend(Sequence& sequence, int64_t count) {
  if (PendingCopy(sequence)) DropPage(sequence);
  sequence.length += count;
  while (std::ssize(sequence.pages) < PagesFor(sequence.length)) AppendPage(sequence);
}

void PageTable::AppendPage(Sequence& sequence) {
  sequence.pages.push_back(NextFree());
  freed_.empty() ? owners_.push_back(0) : freed_.pop_back();
  ++owners_[sequence.pages.back()];
}

void PageTable::DropPage(Sequence& sequence) {
  if (--owners_[sequence.pages.back()] == 0) freed_.push_back(sequence.pages.back());
  sequence.pages.pop_back();
}

}  // namespace kiln::runtime::llm
