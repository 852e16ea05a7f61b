#include "runtime/cpu/thread_pool.h"

#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <ctime>
#include <memory>
#include <set>
#include <thread>

#include "gtest/gtest.h"

namespace {
enum class Advice { kFollowed, kRefused, kIgnored };
Advice advice = Advice::kFollowed;
}  // namespace

// The linker's --wrap chooses these names.
extern "C" {
int __real_madvise(void* address, size_t bytes, int kind);
int __wrap_madvise(void* address, size_t bytes, int kind) {
  if (advice == Advice::kFollowed) return __real_madvise(address, bytes, kind);
  return advice == Advice::kRefused ? -1 : 0;
}
}

namespace kiln::runtime {
namespace {

// Each worker's scratch is one of these.
struct Log {
  int runs = 0;
  int32_t worker = -1;
  int32_t count = 0;
  std::thread::id thread;
};
using Logs = std::array<Log, 8>;

int32_t Record(KilnContext*, void* failing_worker, int32_t worker, int32_t count, void* scratch) {
  Log& log = *static_cast<Log*>(scratch);
  log = {log.runs + 1, worker, count, std::this_thread::get_id()};
  return *static_cast<int32_t*>(failing_worker) == worker ? 1 : 0;
}

int32_t RunOn(ThreadPool& pool, int32_t count, Logs& logs, int32_t failing_worker = -1) {
  return pool.Run({Record, nullptr, &failing_worker, reinterpret_cast<char*>(logs.data()), sizeof(Log)}, count);
}

TEST(ThreadPool, RunsEachWorkerOncePerJob) {
  for (const int32_t size : {1, 2, 8}) {
    ThreadPool pool(size);
    Logs logs;
    std::array<int, 8> expected_runs = {};
    for (int round = 0; round < 2000; ++round) {
      const int32_t count = 1 + round * 3 % size;
      ASSERT_EQ(RunOn(pool, count, logs), 0);
      for (int32_t worker = 0; worker < count; ++worker) {
        ++expected_runs[worker];
        ASSERT_EQ(logs[worker].worker, worker);
        ASSERT_EQ(logs[worker].count, count);
      }
      for (int32_t worker = 0; worker < size; ++worker) ASSERT_EQ(logs[worker].runs, expected_runs[worker]);
    }
  }
}

TEST(ThreadPool, KeepsEachWorkerOnItsOwnThread) {
  ThreadPool pool(3);
  Logs first;
  Logs second;
  RunOn(pool, 3, first);
  RunOn(pool, 3, second);
  EXPECT_EQ(first[0].thread, std::this_thread::get_id());
  EXPECT_EQ((std::set{first[0].thread, first[1].thread, first[2].thread}).size(), 3);
  for (int worker = 0; worker < 3; ++worker) EXPECT_EQ(first[worker].thread, second[worker].thread);
}

TEST(ThreadPool, ReportsAFailureOfAnyWorker) {
  ThreadPool pool(3);
  Logs logs;
  for (int32_t worker = 0; worker < 3; ++worker) EXPECT_NE(RunOn(pool, 3, logs, worker), 0);
  EXPECT_EQ(RunOn(pool, 3, logs), 0);
}

using Runners = std::array<std::atomic<int>, 24>;

TEST(ThreadPool, RunsEachShareOnce) {
  const auto count_run = [](KilnContext*, void* runs, int32_t share, int32_t count, void*) {
    // Long enough, now and then, that workers help each other.
    if ((*static_cast<Runners*>(runs))[share]++ % 7 == share % 3)
      std::this_thread::sleep_for(std::chrono::microseconds(30));
    return count == 24 ? 0 : 1;
  };
  ThreadPool pool(4);
  Runners runs = {};
  for (int round = 1; round <= 200; ++round) {
    ASSERT_EQ(pool.Run({.task = count_run, .closure = &runs, .shares_per_worker = 8}, 3), 0);
    for (const std::atomic<int>& count : runs) ASSERT_EQ(count, round);
  }
}

// The helper's first share waits for its last, which only the caller can then run.
TEST(ThreadPool, AWorkerThatIsDoneTakesOverFromASlowOne) {
  const auto task = [](KilnContext*, void* closure, int32_t share, int32_t, void* scratch) {
    Runners& runners = *static_cast<Runners*>(closure);
    runners[share] = *static_cast<char*>(scratch);
    runners[share].notify_all();
    if (share == 0) runners[2].wait(0);
    if (share == 1) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (share == 2) runners[3].wait(0);
    return share == 3 ? 1 : 0;
  };
  ThreadPool pool(2);
  Runners runners = {};
  std::array<char, 2> names = {'a', 'b'};
  EXPECT_NE(pool.Run({task, nullptr, &runners, names.data(), 1, 2}, 2), 0);
  EXPECT_EQ(runners[2], 'b');
  EXPECT_EQ(runners[3], 'a');
}

TEST(ThreadPool, SleepsWhenIdleAndWakesAgain) {
  ThreadPool pool(2);
  Logs logs;
  RunOn(pool, 2, logs);
  const std::clock_t before = std::clock();
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  EXPECT_LT(std::clock() - before, CLOCKS_PER_SEC / 20);
  RunOn(pool, 2, logs);
  EXPECT_EQ(logs[1].runs, 2);
}

// Keeps the pool busy from another thread while it lives.
class Occupant {
 public:
  explicit Occupant(ThreadPool& pool) : thread_([this, &pool] { pool.Run({Wait, nullptr, this}, 2); }) {
    entered_.wait(false);
  }
  ~Occupant() {
    dismissed_ = true;
    dismissed_.notify_all();
    thread_.join();
  }

 private:
  static int32_t Wait(KilnContext*, void* closure, int32_t worker, int32_t, void*) {
    Occupant& self = *static_cast<Occupant*>(closure);
    if (worker == 1) self.entered_ = true;
    self.entered_.notify_all();
    self.dismissed_.wait(false);
    return 0;
  }

  std::atomic<bool> entered_ = false;
  std::atomic<bool> dismissed_ = false;
  std::thread thread_;
};

TEST(ThreadPool, ACallerThatFindsItBusyWorksAlone) {
  ThreadPool pool(2);
  Logs logs;
  {
    const Occupant occupant(pool);
    RunOn(pool, 2, logs);
  }
  EXPECT_EQ(logs[0].count, 1);
  EXPECT_EQ(logs[1].runs, 0);
  RunOn(pool, 2, logs);
  EXPECT_EQ(logs[1].runs, 1);
}

class Fork : public testing::TestWithParam<Advice> {
 protected:
  Fork() {
    advice = GetParam();
    pool_ = std::make_unique<ThreadPool>(3);
    RunOn(*pool_, 3, logs_);
  }
  ~Fork() override { advice = Advice::kFollowed; }

  // The exit status of a child that runs a job on `count` workers, if any, and then destroys the pool.
  int StatusOfChild(int32_t count) {
    const pid_t child = fork();
    if (child == 0) {
      alarm(30);
      if (count > 0) RunOn(*pool_, count, logs_);
      pool_.reset();
      _exit(count == 0 || logs_[count - 1].runs == 2 ? 0 : 1);
    }
    int status = -1;
    waitpid(child, &status, 0);
    return status;
  }

  std::unique_ptr<ThreadPool> pool_;
  Logs logs_;
};

TEST_P(Fork, TheChildStartsItsOwnThreads) { EXPECT_EQ(StatusOfChild(2), 0); }

TEST_P(Fork, TheChildWaitsForNoThreadOfTheParent) { EXPECT_EQ(StatusOfChild(0), 0); }

TEST_P(Fork, TheChildTakesOverABusyPool) {
  const Occupant occupant(*pool_);
  EXPECT_EQ(StatusOfChild(3), 0);
}

INSTANTIATE_TEST_SUITE_P(ThreadPool, Fork, testing::Values(Advice::kFollowed, Advice::kRefused, Advice::kIgnored));

}  // namespace
}  // namespace kiln::runtime
