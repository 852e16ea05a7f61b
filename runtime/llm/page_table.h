#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace kiln::runtime::llm {

// Which pages of the cache each sequence has. A page is shared until one of its owners adds a token to it.
class PageTable {
 public:
  struct Sequence {
    int64_t id = 0;
    int64_t length = 0;
    std::vector<int32_t> pages;
  };

  struct Copy {
    int32_t from, to;
  };

  PageTable(int32_t pages, int64_t page_tokens) : pages_(pages), page_tokens_(page_tokens) {}

  int64_t free_pages() const { return pages_ - std::ssize(owners_) + std::ssize(freed_); }

  // Null if there is none. It lasts until a sequence is added or removed.
  Sequence* Find(int64_t id);

  int64_t Add(const Sequence* parent);
  void Remove(Sequence& sequence);
  void Truncate(Sequence& sequence, int64_t length);

  // How many free pages it takes to extend each of these by `count` tokens.
  int64_t PagesToExtend(const std::vector<Sequence*>& sequences, int64_t count) const;

  // What must be copied before the sequence can be extended, if it ends within a shared page. Each needs a free page.
  std::optional<Copy> PendingCopy(const Sequence& sequence) const;
  void Extend(Sequence& sequence, int64_t count);

  int32_t SlotOf(const Sequence& sequence, int64_t position) const {
    return static_cast<int32_t>(sequence.pages[position / page_tokens_] * page_tokens_ + position % page_tokens_);
  }

 private:
  int64_t PagesFor(int64_t tokens) const { return (tokens + page_tokens_ - 1) / page_tokens_; }
  bool EndsWithinPage(const Sequence& sequence) const { return sequence.length % page_tokens_ != 0; }

  // Freed pages come first, so that memory which was never needed is never touched.
  int32_t NextFree() const { return freed_.empty() ? static_cast<int32_t>(owners_.size()) : freed_.back(); }
  void AppendPage(Sequence& sequence);
  void DropPage(Sequence& sequence);

  int32_t pages_;
  int64_t page_tokens_;
  std::vector<int64_t> owners_;  // Counted for each page that has ever been used.
  std::vector<int32_t> freed_;
  std::vector<Sequence> sequences_;  // By id.
  int64_t last_id_ = 0;
};

}  // namespace kiln::runtime::llm
