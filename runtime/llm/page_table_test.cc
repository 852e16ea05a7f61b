#include "runtime/llm/page_table.h"

#include <algorithm>
#include <map>
#include <random>
#include <vector>

#include "gtest/gtest.h"

namespace kiln::runtime::llm {
namespace {

constexpr int32_t kPages = 12;
constexpr int64_t kPageTokens = 4;

// A cache that holds the tokens themselves, beside what each sequence should find there.
class Simulation {
 public:
  void Step() {
    const int64_t id = expected_.empty() ? 0 : std::next(expected_.begin(), Below(std::ssize(expected_)))->first;
    const int64_t action = id == 0 ? 0 : Below(8);
    if (action == 0) {
      expected_[table_.Add(nullptr)];
    } else if (action == 1) {
      expected_[table_.Add(table_.Find(id))] = expected_[id];
    } else if (action <= 3) {
      table_.Remove(*table_.Find(id));
      expected_.erase(id);
    } else if (action == 4) {
      expected_[id].resize(Below(std::ssize(expected_[id]) + 1));
      table_.Truncate(*table_.Find(id), std::ssize(expected_[id]));
    } else {
      ExtendSome();
    }
  }

  void Check() {
    for (const auto& [id, tokens] : expected_) {
      const PageTable::Sequence& sequence = *table_.Find(id);
      std::vector<int> found;
      for (int64_t i = 0; i < sequence.length; ++i) found.push_back(cache_.at(table_.SlotOf(sequence, i)));
      ASSERT_EQ(found, tokens);
    }
  }

  int64_t FreePagesOnceEmpty() {
    for (const auto& [id, tokens] : expected_) table_.Remove(*table_.Find(id));
    return table_.free_pages();
  }

  int copies = 0, refusals = 0;

 private:
  int64_t Below(int64_t limit) { return static_cast<int64_t>(random_() % limit); }

  void ExtendSome() {
    std::vector<PageTable::Sequence*> batch;
    for (const auto& [id, tokens] : expected_) {
      if (Below(3) > 0) batch.push_back(table_.Find(id));
    }
    const int64_t count = 1 + Below(5), left = table_.free_pages() - table_.PagesToExtend(batch, count);
    refusals += left < 0 ? 1 : 0;
    if (left < 0) return;
    for (PageTable::Sequence* sequence : batch) {
      if (const auto copy = table_.PendingCopy(*sequence)) {
        std::copy_n(&cache_[copy->from * kPageTokens], kPageTokens, &cache_.at(copy->to * kPageTokens));
        ++copies;
      }
      table_.Extend(*sequence, count);
      for (int64_t i = sequence->length - count; i < sequence->length; ++i)
        cache_.at(table_.SlotOf(*sequence, i)) = expected_[sequence->id].emplace_back(++last_token_);
    }
    ASSERT_EQ(table_.free_pages(), left);
  }

  PageTable table_{kPages, kPageTokens};
  std::vector<int> cache_ = std::vector<int>(kPages * kPageTokens);
  std::map<int64_t, std::vector<int>> expected_;
  std::mt19937 random_{1};
  int last_token_ = 0;
};

TEST(PageTable, KeepsEverySequenceThroughRandomSteps) {
  Simulation simulation;
  for (int step = 0; step < 20'000 && !testing::Test::HasFailure(); ++step) {
    simulation.Step();
    simulation.Check();
  }
  EXPECT_GT(simulation.copies, 100);
  EXPECT_GT(simulation.refusals, 100);
  EXPECT_EQ(simulation.FreePagesOnceEmpty(), kPages);
}

}  // namespace
}  // namespace kiln::runtime::llm
