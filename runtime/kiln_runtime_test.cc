#include "runtime/kiln_runtime.h"

#include <array>
#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/testing/sample_artifact.h"

namespace {
std::atomic<int> allocations = 0;
}

// The linker's --wrap chooses these names.
extern "C" {
void* __real__Znwm(size_t bytes);
void* __real_aligned_alloc(size_t alignment, size_t bytes);
void* __wrap__Znwm(size_t bytes) { return ++allocations, __real__Znwm(bytes); }
void* __wrap_aligned_alloc(size_t alignment, size_t bytes) {
  return ++allocations, __real_aligned_alloc(alignment, bytes);
}
}

namespace kiln::runtime {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::Gt;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StrEq;
using Session = std::unique_ptr<KilnSession, decltype(&KilnSessionFree)>;

using Model = std::unique_ptr<KilnModel, decltype(&KilnModelFree)>;

Model Load(const std::string& path) {
  KilnModel* model = nullptr;
  EXPECT_EQ(KilnModelLoad(path.c_str(), nullptr, &model), 0) << KilnLastError();
  return {model, KilnModelFree};
}

Session Open(const std::string& path, const char* entry = nullptr, KilnThreadPool* pool = nullptr) {
  const KilnSessionOptions options = {sizeof(options), pool ? 0 : 3, pool, entry};
  KilnSession* session = nullptr;
  EXPECT_EQ(KilnSessionCreate(Load(path).get(), &options, &session), 0) << KilnLastError();
  return {session, KilnSessionFree};
}

std::string LoadError(const std::string& path, KilnErrorKind kind) {
  KilnModel* model = nullptr;
  EXPECT_EQ(KilnModelLoad(path.c_str(), nullptr, &model), kind);
  return KilnLastError();
}

// The error, or "".
std::string Call(const Session& session, const std::vector<DLTensor>& inputs,
                 const std::vector<DLTensor>& outputs = {}) {
  return KilnSessionRun(session.get(), inputs.data(), inputs.size(), outputs.data(), outputs.size()) ? KilnLastError()
                                                                                                     : "";
}

std::vector<float> Result(const Session& session) { return FloatsOf(*KilnSessionResult(session.get(), 0)); }

class Runtime : public testing::Test {
 protected:
  std::string path_ = WriteSampleArtifact("model.so");
  Session main_ = Open(path_);
  Session range_ = Open(path_, "range");
  TestTensor<float> x_{{3, 2}, {1, 2, 3, 4, 5, 6}};
  TestTensor<float> bias_{{3}, {10, 20, 30}};
  TestTensor<float> y_{{3, 2}, std::vector<float>(6)};
};

TEST_F(Runtime, AModelDescribesItsEntries) {
  const Model model = Load(path_);
  ASSERT_EQ(KilnModelEntryCount(model.get()), 5);
  EXPECT_EQ(KilnModelEntry(model.get(), 5), nullptr);
  const KilnEntryInfo& main = *KilnModelEntry(model.get(), 0);
  ASSERT_THAT(main, FieldsAre(StrEq("main"), 2, 1, testing::_, testing::_, -1));
  EXPECT_STREQ(main.outputs[0]->name, "y");
  ASSERT_EQ(main.inputs[0]->rank, 2);
  EXPECT_THAT(*main.inputs[0]->dims[0], FieldsAre(-1, StrEq("n"), 0, 64));
  EXPECT_THAT(*main.inputs[0]->dims[1], FieldsAre(2, StrEq(""), 2, 2));

  const KilnValueInfo& items = *KilnModelEntry(model.get(), 2)->outputs[0];
  ASSERT_EQ(items.kind, kKilnOptionalType);
  ASSERT_EQ(items.item->kind, kKilnSequenceType);
  EXPECT_EQ(items.item->item->rank, -1);
  const KilnEntryInfo& step = *KilnModelEntry(model.get(), 3);
  EXPECT_TRUE(step.inputs[0]->in_place);
  EXPECT_STREQ(step.inputs[2]->handle_name, "int");
  EXPECT_STREQ(KilnSessionEntry(range_.get())->name, "range");
  EXPECT_EQ(KilnVersion(), KILN_VERSION);
}

TEST_F(Runtime, TakesOptionsOfOtherVersions) {
  const Model model = Load(path_);
  const auto create = [&](const KilnSessionOptions* options) {
    KilnSession* session = nullptr;
    const KilnStatus status = KilnSessionCreate(model.get(), options, &session);
    KilnSessionFree(session);
    return status;
  };
  struct {
    KilnSessionOptions known;
    int64_t later;
  } options = {{.entry = "absent"}};
  EXPECT_EQ(create(nullptr), 0);
  EXPECT_EQ(create(&options.known), kKilnUsageError);
  options.known.size = offsetof(KilnSessionOptions, entry);
  EXPECT_EQ(create(&options.known), 0);
  options.known.size = sizeof(options);
  EXPECT_EQ(create(&options.known), kKilnUsageError);
  EXPECT_THAT(KilnLastError(), HasSubstr("no entry `absent`; it has `main`, `range`"));
  options.known.entry = "range";
  EXPECT_EQ(create(&options.known), 0);
  options.later = 1;
  EXPECT_EQ(create(&options.known), kKilnUnsupportedError);
}

TEST_F(Runtime, ConcurrentSessionsShareAPool) {
  const KilnThreadPoolOptions options = {sizeof(options), 3};
  KilnThreadPool* pool = nullptr;
  ASSERT_EQ(KilnThreadPoolCreate(&options, &pool), 0);
  const std::array sessions = {Open(path_, nullptr, pool), Open(path_, nullptr, pool), Open(path_, nullptr, pool)};
  KilnThreadPoolFree(pool);
  std::vector<std::jthread> callers;
  for (const Session& session : sessions) {
    EXPECT_EQ(KilnSessionThreadCount(session.get()), 3);
    callers.emplace_back([&] {
      for (int i = 0; i < 1000; ++i) {
        const auto v = static_cast<float>(i);
        TestTensor<float> x = {{3, 2}, std::vector(6, v)};
        ASSERT_EQ(Call(session, {x.view(), bias_.view()}), "");
        ASSERT_EQ(Result(session),
                  (std::vector{2 * v + 10, 2 * v + 10, 2 * v + 20, 2 * v + 20, 2 * v + 30, 2 * v + 30}));
      }
    });
  }
}

TEST_F(Runtime, TheStatusTellsTheKindOfError) {
  TestTensor<int64_t> odd = {{}, {3}};
  TestTensor<int64_t> huge = {{}, {int64_t{1} << 60}};
  TestTensor<int64_t> vector = {{1}, {2}};
  const auto status_of = [&](const DLTensor& input) { return KilnSessionRun(range_.get(), &input, 1, nullptr, 0); };
  EXPECT_EQ(status_of(x_.view()), kKilnTypeError);
  EXPECT_EQ(status_of(vector.view()), kKilnValueError);
  EXPECT_EQ(status_of(odd.view()), kKilnIndexError);
  EXPECT_EQ(status_of(huge.view()), kKilnMemoryError);
  EXPECT_EQ(KilnSessionRun(range_.get(), nullptr, 1, nullptr, 0), kKilnUsageError);
}

TEST_F(Runtime, WritesToItsOwnMemoryOrTheCallers) {
  ASSERT_EQ(Call(main_, {x_.view(), bias_.view()}), "");
  EXPECT_THAT(Result(main_), ElementsAre(12, 14, 26, 28, 40, 42));
  ASSERT_EQ(Call(main_, {x_.view(), bias_.view()}, {y_.view()}), "");
  EXPECT_THAT(y_.values, ElementsAre(12, 14, 26, 28, 40, 42));
}

TEST_F(Runtime, HandsOverAResultThatOutlivesTheSession) {
  DLManagedTensorVersioned *taken = nullptr, *none = nullptr;
  ASSERT_EQ(Call(main_, {x_.view(), bias_.view()}), "");
  ASSERT_EQ(KilnSessionTakeResult(main_.get(), 0, &taken), 0);
  EXPECT_EQ(KilnSessionResult(main_.get(), 0), nullptr);
  for (const int32_t index : {-1, 0, 99}) EXPECT_EQ(KilnSessionTakeResult(main_.get(), index, &none), kKilnUsageError);

  ASSERT_EQ(Call(main_, {taken->dl_tensor, bias_.view()}), "");
  ASSERT_EQ(Call(main_, {x_.view(), bias_.view()}, {y_.view()}), "");
  EXPECT_EQ(KilnSessionTakeResult(main_.get(), 0, &none), kKilnUsageError) << "the buffer is the caller's already";
  main_.reset();
  EXPECT_THAT(FloatsOf(taken->dl_tensor), ElementsAre(12, 14, 26, 28, 40, 42));
  EXPECT_THAT(std::span(taken->dl_tensor.strides, 2), ElementsAre(2, 1));
  taken->deleter(taken);
}

TEST_F(Runtime, TakesItsOwnResultAsAnInput) {
  ASSERT_EQ(Call(main_, {x_.view(), bias_.view()}), "");
  for (int i = 0; i < 2; ++i) ASSERT_EQ(Call(main_, {*KilnSessionResult(main_.get(), 0), bias_.view()}), "");
  EXPECT_THAT(Result(main_), ElementsAre(78, 86, 164, 172, 250, 258));
}

TEST_F(Runtime, TakesOffsetsIdleStridesAndEmptyTensors) {
  x_.shape = {1, 2};
  bias_.shape = {1};
  std::array<int64_t, 2> strides = {99, 1};
  DLTensor last_row = x_.view();
  last_row.strides = strides.data();
  last_row.byte_offset = 4 * sizeof(float);
  ASSERT_EQ(Call(main_, {last_row, bias_.view()}), "");
  EXPECT_THAT(Result(main_), ElementsAre(20, 22));

  TestTensor<float> no_rows = {{0, 2}};
  TestTensor<float> no_bias = {{0}};
  EXPECT_EQ(Call(main_, {no_rows.view(), no_bias.view()}, {no_rows.view()}), "");
  ASSERT_EQ(Call(main_, {no_rows.view(), no_bias.view()}), "");
  EXPECT_THAT(Result(main_), IsEmpty());
}

TEST_F(Runtime, SaysWhatWasExpectedAndWhatCame) {
  EXPECT_EQ(Call(main_, {x_.view()}), "expected 2 inputs (`x`, `bias`), got 1");
  EXPECT_EQ(Call(main_, {x_.view(), TestTensor<int64_t>{{3}, {1, 2, 3}}.view()}),
            "input `bias`: expected float32[n], got int64[3]");
  for (const std::vector<int64_t>& shape : {std::vector<int64_t>{6}, {2, 3}, {65, 2}, {-1, 2}}) {
    EXPECT_THAT(Call(main_, {TestTensor<float>{shape, x_.values}.view(), bias_.view()}),
                HasSubstr("input `x`: expected float32[n:0..64, 2], got float32[" + std::to_string(shape[0])));
  }
  y_.shape = {2, 2};
  EXPECT_EQ(Call(main_, {x_.view(), bias_.view()}, {y_.view()}),
            "output `y`: expected float32[3, 2], got float32[2, 2]");
  bias_.shape = {2};
  EXPECT_EQ(Call(main_, {x_.view(), bias_.view()}),
            "input `bias`: expected float32[n], got float32[2], but axis 0 of `x` makes n = 3");
  EXPECT_EQ(KilnSessionResult(main_.get(), 0), nullptr);
}

TEST_F(Runtime, RefusesMemoryThatKernelsCannotUse) {
  const auto error_with = [&](auto change) {
    DLTensor x = x_.view();
    change(x);
    return Call(main_, {x, bias_.view()});
  };
  std::array<int64_t, 2> transposed = {1, 3};
  EXPECT_THAT(error_with([&](DLTensor& x) { x.strides = transposed.data(); }), HasSubstr("contiguous"));
  EXPECT_THAT(error_with([](DLTensor& x) { x.byte_offset = 1; }), HasSubstr("not aligned"));
  EXPECT_THAT(error_with([](DLTensor& x) { x.data = nullptr; }), HasSubstr("no data"));
  EXPECT_THAT(error_with([](DLTensor& x) { x.shape = nullptr; }), HasSubstr("no shape"));
  EXPECT_THAT(error_with([](DLTensor& x) { x.device.device_type = kDLCUDA; }), HasSubstr("on cpu, got one on cuda"));
  EXPECT_EQ(Call(main_, {x_.view(), bias_.view()}, {x_.view()}), "output `y`: it shares memory with `x`");
}

TEST_F(Runtime, RecoversFromErrorsOfTheModel) {
  const auto call_range = [&](int64_t count) { return Call(range_, {TestTensor<int64_t>{{}, {count}}.view()}); };
  EXPECT_EQ(call_range(3), "{count} is 3");
  EXPECT_EQ(call_range(-2), "cannot allocate -8 bytes for a tensor");
  EXPECT_THAT(call_range(int64_t{1} << 60), HasSubstr("cannot allocate"));
  ASSERT_EQ(call_range(4), "");
  EXPECT_THAT(Result(range_), ElementsAre(0, 1, 2, 3));
}

TEST_F(Runtime, AllocatesNothingInASteadyRun) {
  TestTensor<int64_t> count = {{}, {1001}};
  const std::array inputs = {x_.view(), bias_.view(), count.view()};
  const Session reverse = Open(path_, "reverse");
  const std::array<KilnAny, 2> items = {
      {{.kind = kKilnTensor, .tensor = &inputs[0]}, {.kind = kKilnTensor, .tensor = &inputs[1]}}};
  const KilnSequence sequence = {items.data(), 2};
  const std::array<KilnAny, 2> values = {
      {{.kind = kKilnSequence, .sequence = &sequence}, {.kind = kKilnFloat, .real = 2}}};
  const auto allocations_of_runs = [&] {
    const int before = allocations;
    const KilnStatus status = KilnSessionRun(main_.get(), inputs.data(), 2, nullptr, 0) |
                              KilnSessionRun(range_.get(), &inputs[2], 1, nullptr, 0) |
                              KilnSessionRunValues(reverse.get(), values.data(), 2, nullptr, 0);
    return status == 0 ? allocations - before : -1;
  };
  count.values[0] = 1000;
  EXPECT_GT(allocations_of_runs(), 0);
  EXPECT_EQ(allocations_of_runs(), 0);
  count.values[0] = 1001;
  EXPECT_EQ(allocations_of_runs(), -1);
  count.values[0] = 1000;
  EXPECT_EQ(allocations_of_runs(), 0) << "the failed run kept a block";
}

// Hands out blocks `misalignment` bytes off, while its budget lasts.
struct Ledger {
  size_t budget = SIZE_MAX;
  size_t misalignment = 0;
  std::map<void*, size_t> blocks;
  KilnAllocator allocator = {sizeof(KilnAllocator), this, Allocate, Deallocate};

  static void* Allocate(void* user, size_t bytes, size_t alignment) {
    Ledger& self = *static_cast<Ledger*>(user);
    if (bytes > self.budget) return nullptr;
    void* block = static_cast<char*>(__real_aligned_alloc(alignment, bytes + alignment)) + self.misalignment;
    self.blocks[block] = bytes;
    return block;
  }

  static void Deallocate(void* user, void* block, size_t bytes) {
    Ledger& self = *static_cast<Ledger*>(user);
    EXPECT_EQ(self.blocks.extract(block).mapped(), bytes);
    std::free(static_cast<char*>(block) - self.misalignment);
  }
};

TEST_F(Runtime, TakesItsMemoryFromTheCallersAllocator) {
  Ledger ledger;
  TestTensor<int64_t> count = {{}, {1000}};
  const auto run = [&](const char* entry, const std::vector<DLTensor>& inputs) {
    const KilnSessionOptions options = {.size = sizeof(options), .entry = entry, .allocator = &ledger.allocator};
    KilnSession* made = nullptr;
    if (KilnSessionCreate(Load(path_).get(), &options, &made) != 0) return std::string(KilnLastError());
    const Session session(made, KilnSessionFree);
    const std::string error = Call(session, inputs);
    if (error.empty()) EXPECT_TRUE(ledger.blocks.contains(KilnSessionResult(made, 0)->data));
    return error.empty() ? std::to_string(ledger.blocks.size()) + " blocks" : error;
  };
  EXPECT_EQ(run("main", {x_.view(), bias_.view()}), "3 blocks") << "the arena, the scratch and the output";
  EXPECT_EQ(run("range", {count.view()}), "4 blocks") << "two counted ones instead of the arena";
  ledger.budget = 1000;
  EXPECT_THAT(run("range", {count.view()}), HasSubstr("cannot allocate 4000 bytes"));
  ledger.misalignment = 4;
  EXPECT_THAT(run("main", {x_.view(), bias_.view()}), HasSubstr("cannot allocate"));
  EXPECT_THAT(ledger.blocks, IsEmpty());
  ledger.allocator.deallocate = nullptr;
  EXPECT_THAT(run("main", {}), HasSubstr("needs both"));
}

TEST_F(Runtime, ACallWithWrongCountsLeavesNoResult) {
  const DLTensor input = x_.view();
  for (const auto& [count, kind] : {std::pair(-1, kKilnUsageError), std::pair(INT32_MAX, kKilnTypeError)}) {
    ASSERT_EQ(Call(main_, {x_.view(), bias_.view()}), "");
    EXPECT_EQ(KilnSessionRun(main_.get(), &input, count, nullptr, 0), kind);
    EXPECT_EQ(KilnSessionResult(main_.get(), 0), nullptr);
  }
}

TEST_F(Runtime, RefusesASecondCallerOfOneSession) {
  static std::string inner;
  const auto call_again = [](void* session, int32_t, int64_t, int64_t) {
    inner = Call(*static_cast<Session*>(session), {});
  };
  KilnSessionSetCallObserver(main_.get(), call_again, &main_);
  KilnSessionSetProfiling(main_.get(), 1);
  ASSERT_EQ(Call(main_, {x_.view(), bias_.view()}), "");
  EXPECT_THAT(inner, HasSubstr("running already"));
  EXPECT_EQ(Result(main_)[0], 12);
}

TEST_F(Runtime, ProfilesEachCall) {
  EXPECT_EQ(KilnSessionProfile(main_.get(), 0), nullptr);
  KilnSessionSetProfiling(main_.get(), 1);
  for (int i = 0; i < 100; ++i) ASSERT_EQ(Call(main_, {x_.view(), bias_.view()}), "");
  KilnSessionSetProfiling(main_.get(), 0);
  ASSERT_EQ(Call(main_, {x_.view(), bias_.view()}), "");
  EXPECT_THAT(*KilnSessionProfile(main_.get(), 0), FieldsAre(StrEq("scale"), 100, Gt(0)));
  EXPECT_THAT(*KilnSessionProfile(main_.get(), 1), FieldsAre(StrEq("add"), 100, Gt(0)));
  EXPECT_EQ(KilnSessionProfile(main_.get(), 2), nullptr);
}

TEST_F(Runtime, TellsAnObserverOfEachProfiledCall) {
  using Calls = std::vector<std::array<int64_t, 3>>;
  Calls calls;
  const auto record = [](void* user, int32_t index, int64_t start, int64_t end) {
    static_cast<Calls*>(user)->push_back({index, start, end});
  };
  KilnSessionSetCallObserver(main_.get(), record, &calls);
  ASSERT_EQ(Call(main_, {x_.view(), bias_.view()}), "");
  EXPECT_THAT(calls, IsEmpty());

  KilnSessionSetProfiling(main_.get(), 1);
  ASSERT_EQ(Call(main_, {x_.view(), bias_.view()}), "");
  ASSERT_EQ(calls.size(), 2);
  EXPECT_THAT(calls[0], ElementsAre(0, Gt(0), calls[0][1] + KilnSessionProfile(main_.get(), 0)->nanoseconds));
  EXPECT_EQ(calls[1][0], 1);
  EXPECT_GE(calls[1][1], calls[0][2]);

  KilnSessionSetCallObserver(main_.get(), nullptr, nullptr);
  ASSERT_EQ(Call(main_, {x_.view(), bias_.view()}), "");
  EXPECT_EQ(calls.size(), 2);
}

TEST_F(Runtime, LoadsAReplacedFileBesideTheOldOne) {
  Open(path_).reset();  // Leaves the loader with a name for the old file, and frees the descriptor in that name.
  const Session replaced = Open(WriteSampleArtifact("model.so", SampleMetadata(), 100));
  ASSERT_EQ(Call(replaced, {x_.view(), bias_.view()}), "");
  ASSERT_EQ(Call(main_, {x_.view(), bias_.view()}), "");
  EXPECT_EQ(Result(replaced)[0], 110);
  EXPECT_EQ(Result(main_)[0], 12);
}

TEST(Load, RefusesWhatCannotRunHere) {
  EXPECT_THAT(LoadError(testing::TempDir() + "/absent.so", kKilnFileError), HasSubstr("absent.so: No such file"));
  EXPECT_THAT(LoadError(testing::TempDir(), kKilnFileError), HasSubstr("not a regular file"));
  const std::string cut = WriteSampleArtifact("cut.so");
  std::filesystem::resize_file(cut, 5000);
  EXPECT_THAT(LoadError(cut, kKilnArtifactError), HasSubstr("truncated"));

  ffi::Metadata metadata = SampleMetadata();
  metadata.entries.push_back({});
  EXPECT_THAT(LoadError(WriteSampleArtifact("bad.so", metadata), kKilnArtifactError), HasSubstr("fewer entries"));
  metadata.context_functions = kKilnContextFunctions + 1;
  EXPECT_THAT(LoadError(WriteSampleArtifact("bad.so", metadata), kKilnUnsupportedError),
              HasSubstr("needs a newer Kiln"));
  metadata.context_functions = kKilnCpuContextFunctions;
#ifdef __x86_64__
  // No CPU has had both of these.
  metadata.cpu_features = {"xop", "avx512f"};
  EXPECT_THAT(LoadError(WriteSampleArtifact("bad.so", metadata), kKilnUnsupportedError),
              HasSubstr(__builtin_cpu_supports("avx512f") ? "lacks xop, which" : "avx512f, which"));
#endif
  metadata.triple = "riscv64-linux-gnu";
  EXPECT_THAT(LoadError(WriteSampleArtifact("bad.so", metadata), kKilnUnsupportedError),
              HasSubstr("compiled for riscv64-linux-gnu"));
}

}  // namespace
}  // namespace kiln::runtime
