// What a server does to the runtime over weeks. These mean most under the sanitizers.
#include <dlfcn.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <string>
#include <thread>
#include <vector>

#include "gtest/gtest.h"
#include "runtime/kiln_runtime.h"
#include "runtime/testing/sample_artifact.h"

extern "C" [[gnu::weak]] size_t __sanitizer_get_current_allocated_bytes();

namespace kiln::runtime {
namespace {

struct Api {
  decltype(&KilnModelLoad) load = KilnModelLoad;
  decltype(&KilnModelFree) free_model = KilnModelFree;
  decltype(&KilnSessionCreate) create = KilnSessionCreate;
  decltype(&KilnSessionFree) free_session = KilnSessionFree;
  decltype(&KilnSessionRun) run = KilnSessionRun;
};

bool ComputesRightly(KilnSession* session, int64_t rows, float value, const Api& api = {}) {
  TestTensor<float> x = {{rows, 2}, std::vector(2 * rows, value)};
  TestTensor<float> bias = {{rows}, std::vector(rows, 1.0F)};
  TestTensor<float> y = x;
  const std::vector<DLTensor> tensors = {x.view(), bias.view(), y.view()};
  return api.run(session, tensors.data(), 2, &tensors[2], 1) == 0 && y.values == std::vector(2 * rows, 2 * value + 1);
}

// With a call that fails, too.
bool LoadsRunsAndUnloads(const std::string& path, int32_t threads, const Api& api = {}) {
  KilnModel* model = nullptr;
  KilnSession* session = nullptr;
  const KilnSessionOptions options = {.size = sizeof(options), .threads = threads};
  const bool works = api.load(path.c_str(), nullptr, &model) == 0 && api.create(model, &options, &session) == 0 &&
                     ComputesRightly(session, 8, 3, api) && api.run(session, nullptr, 0, nullptr, 0) != 0;
  api.free_model(model);
  api.free_session(session);
  return works;
}

int64_t CountIn(const char* folder) { return std::distance(std::filesystem::directory_iterator(folder), {}); }

int64_t MappingsOf(const std::string& name) {
  const std::string maps = ReadTestFile("/proc/self/maps");
  int64_t count = 0;
  for (size_t at = maps.find(name); at != std::string::npos; at = maps.find(name, at + 1)) ++count;
  return count;
}

int64_t HeapBytes() {
  if (__sanitizer_get_current_allocated_bytes != nullptr) return __sanitizer_get_current_allocated_bytes();
  return mallinfo().uordblks;
}

TEST(Stress, EightThreadsCallOneModel) {
  KilnModel* model = nullptr;
  KilnThreadPool* pool = nullptr;
  // Large enough that helpers are at work even while all call.
  const KilnThreadPoolOptions pool_options = {sizeof(pool_options), 10, KILN_NO_SPIN};
  ASSERT_EQ(KilnModelLoad(WriteSampleArtifact("shared.so").c_str(), nullptr, &model), 0);
  ASSERT_EQ(KilnThreadPoolCreate(&pool_options, &pool), 0);
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 8; ++caller) {
    callers.emplace_back([=] {
      const KilnSessionOptions options = {.size = sizeof(options), .pool = caller % 2 == 0 ? pool : nullptr};
      KilnSession* session = nullptr;
      ASSERT_EQ(KilnSessionCreate(model, &options, &session), 0);
      for (int call = 0; call < 10'000; ++call) {
        ASSERT_TRUE(ComputesRightly(session, 1 + call % 16, caller * 10'000 + call)) << KilnLastError();
      }
      KilnSessionFree(session);
    });
  }
  callers.clear();
  KilnThreadPoolFree(pool);
  KilnModelFree(model);
}

TEST(Stress, LoadingAndUnloadingLeavesNothing) {
  const std::string path = WriteSampleArtifact("rounds.so");
  for (int round = 0; round < 20; ++round) ASSERT_TRUE(LoadsRunsAndUnloads(path, 2));
  const int64_t descriptors = CountIn("/proc/self/fd");
  const int64_t heap = HeapBytes();
  for (int round = 0; round < 1000; ++round) ASSERT_TRUE(LoadsRunsAndUnloads(path, 2)) << KilnLastError();
  EXPECT_LT(HeapBytes() - heap, 8 * 1000) << "no allocator has blocks of fewer than 8 bytes";
  EXPECT_EQ(CountIn("/proc/self/fd"), descriptors);
  EXPECT_EQ(MappingsOf("rounds.so"), 0);
}

TEST(Stress, TheLibraryItselfUnloads) {
  const std::string path = WriteSampleArtifact("unload.so");
  for (int round = 0; round < 50; ++round) {
    void* library = dlopen("runtime/libkiln_runtime.so", RTLD_NOW | RTLD_LOCAL);
    ASSERT_NE(library, nullptr) << dlerror();
    const auto find = [&]<class Function>(const char* name, Function /*like*/) {
      return reinterpret_cast<Function>(dlsym(library, name));
    };
    const Api api = {find("KilnModelLoad", KilnModelLoad), find("KilnModelFree", KilnModelFree),
                     find("KilnSessionCreate", KilnSessionCreate), find("KilnSessionFree", KilnSessionFree),
                     find("KilnSessionRun", KilnSessionRun)};
#if __has_feature(thread_sanitizer)
    ASSERT_TRUE(LoadsRunsAndUnloads(path, 1, api));  // It cannot see how a library without it orders its threads.
#else
    ASSERT_TRUE(LoadsRunsAndUnloads(path, 0, api));  // The default pool's helpers are spinning as their code goes.
#endif
    dlclose(library);
    ASSERT_EQ(MappingsOf("libkiln_runtime.so"), 0);
  }
}

TEST(Stress, AForkedChildGoesOnWithItsParentsSession) {
  KilnModel* model = nullptr;
  KilnSession* session = nullptr;
  ASSERT_EQ(KilnModelLoad(WriteSampleArtifact("forked.so").c_str(), nullptr, &model), 0);
  ASSERT_EQ(KilnSessionCreate(model, nullptr, &session), 0);
  ASSERT_TRUE(ComputesRightly(session, 8, 1));
  const pid_t child = fork();
  if (child == 0)
    _exit(ComputesRightly(session, 8, 2) && LoadsRunsAndUnloads(testing::TempDir() + "/forked.so", 0) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(ComputesRightly(session, 8, 3));
  KilnSessionFree(session);
  KilnModelFree(model);
}

}  // namespace
}  // namespace kiln::runtime
