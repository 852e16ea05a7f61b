// The ways to load a model, and to give it its weights.
#include <dlfcn.h>

#include <memory>
#include <string>
#include <vector>

#include "ffi/artifact.h"
#include "ffi/bundle.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/kiln_runtime.h"
#include "runtime/testing/sample_artifact.h"

namespace kiln::runtime {
namespace {

using ::testing::AllOf;
using ::testing::EndsWith;
using ::testing::HasSubstr;
using ::testing::StartsWith;

// The sample's one weight, as a run shows it, or the error. Frees the model.
std::string WeightOf(KilnStatus loading, KilnModel* const* model) {
  if (loading != 0) return KilnLastError();
  TestTensor<float> x = {{1, 2}, {1, 1}};
  TestTensor<float> bias = {{1}, {0}};
  const std::vector<DLTensor> inputs = {x.view(), bias.view()};
  KilnSession* session = nullptr;
  const bool failed =
      KilnSessionCreate(*model, nullptr, &session) || KilnSessionRun(session, inputs.data(), 2, nullptr, 0);
  std::string outcome = failed ? KilnLastError() : testing::PrintToString(FloatsOf(*KilnSessionResult(session, 0))[0]);
  KilnSessionFree(session);
  KilnModelFree(*model);
  return outcome;
}

std::string FromFile(const std::string& path, KilnModelOptions options = {}) {
  options.size = sizeof(options);
  KilnModel* model = nullptr;
  return WeightOf(KilnModelLoad(path.c_str(), &options, &model), &model);
}

// The bytes are gone before the model runs.
std::string FromMemory(std::string artifact, std::string pack = "") {
  const KilnModelOptions options = {sizeof(options), nullptr, pack.empty() ? nullptr : pack.data(), pack.size()};
  KilnModel* model = nullptr;
  const KilnStatus status = KilnModelLoadFromMemory(artifact.data(), artifact.size(), &options, &model);
  for (std::string* bytes : {&artifact, &pack}) bytes->assign(bytes->size(), '\0');
  return WeightOf(status, &model);
}

std::string Member(const std::string& name, const std::string& bytes) {
  return ffi::EncodeMemberHeader(name, bytes.size()) + bytes + ffi::EncodeMemberPadding(bytes.size());
}

class Loading : public testing::Test {
 protected:
  std::string WriteWithoutWeights(const std::string& name) const {
    ffi::Metadata metadata = SampleMetadata();
    metadata.separate_weights = wanted_;
    return WriteSampleArtifact(name, metadata);
  }

  ffi::SeparateWeights wanted_ = {.code_fingerprint = 42, .bytes = sizeof(float)};
};

TEST_F(Loading, CopiesFromMemory) {
  const std::string artifact = ReadTestFile(WriteSampleArtifact("whole.so"));
  EXPECT_EQ(FromMemory(artifact), "2");
  EXPECT_THAT(FromMemory(artifact.substr(0, 999)), HasSubstr("truncated"));
  EXPECT_THAT(FromMemory(artifact, SamplePack(wanted_, 3)), HasSubstr("holds its own weights"));
}

TEST_F(Loading, AdoptsCodeThatIsLoadedAlready) {
  const std::unique_ptr<void, int (*)(void*)> library(dlopen(WriteSampleArtifact("linked.so").c_str(), RTLD_NOW),
                                                      dlclose);
  KilnModel* model = nullptr;
  const auto* linked = static_cast<const KilnLinkedModel*>(dlsym(library.get(), ffi::kModelSymbol));
  EXPECT_EQ(WeightOf(KilnModelLoadLinked(linked, nullptr, &model), &model), "2");
  EXPECT_EQ(KilnModelLoadLinked(nullptr, nullptr, &model), kKilnUsageError);
}

TEST_F(Loading, TakesWeightsFromBesideItOrFromTheOptions) {
  const std::string path = WriteWithoutWeights("apart.so");
  EXPECT_THAT(FromFile(path), HasSubstr("apart.so.weights: No such file"));
  WriteTestFile("apart.so.weights", SamplePack(wanted_, 3));
  EXPECT_EQ(FromFile(path), "3");
  EXPECT_EQ(FromFile(path, {.weights_path = WriteTestFile("other", SamplePack(wanted_, 4)).c_str()}), "4");
  EXPECT_EQ(FromMemory(ReadTestFile(path), SamplePack(wanted_, 5)), "5");
  EXPECT_THAT(FromMemory(ReadTestFile(path)), HasSubstr("the options must give them"));
  EXPECT_THAT(FromMemory(ReadTestFile(path), SamplePack({43, sizeof(float)}, 5)), HasSubstr("another artifact"));
  EXPECT_THAT(FromFile(path, {.weights_bytes = 9}), HasSubstr("set `weights_path`, or else"));
}

TEST_F(Loading, OpensABundle) {
  const std::string bundle = Member("model.so", ReadTestFile(WriteWithoutWeights("apart.so"))) +
                             Member("model.so.weights", SamplePack(wanted_, 6)) + ffi::EncodeBundleEnd();
  EXPECT_EQ(FromFile(WriteTestFile("model.tar", bundle)), "6");
  EXPECT_EQ(FromMemory(bundle), "6");
  EXPECT_EQ(FromMemory(bundle, SamplePack(wanted_, 7)), "7");
  EXPECT_THAT(FromMemory(bundle.substr(0, bundle.size() - 2000)), HasSubstr("truncated"));
}

#ifdef __x86_64__
TEST_F(Loading, ChoosesTheHighestLevelThatRunsHere) {
  // With one entry to a level, the second level's code is the sample's `range`.
  ffi::Metadata metadata = SampleMetadata();
  const std::vector<ffi::EntryInfo> entries = metadata.entries;
  metadata.entries = {entries[0]};
  metadata.higher_levels = {{"middle", {"sse3"}, {entries[1]}},
                            {"no CPU", {"xop", "avx512f"}, {entries[2]}},
                            {"a later one", {"avx99"}, {entries[3]}}};
  KilnModel* model = nullptr;
  KilnSession* session = nullptr;
  ASSERT_EQ(KilnModelLoad(WriteSampleArtifact("levels.so", metadata).c_str(), nullptr, &model), 0);
  EXPECT_STREQ(KilnModelTarget(model), "middle");
  ASSERT_EQ(KilnSessionCreate(model, nullptr, &session), 0);
  TestTensor<int64_t> count = {{}, {2}};
  const DLTensor input = count.view();
  ASSERT_EQ(KilnSessionRun(session, &input, 1, nullptr, 0), 0) << KilnLastError();
  EXPECT_EQ(FloatsOf(*KilnSessionResult(session, 0)), (std::vector<float>{0, 1}));
  KilnSessionFree(session);
  KilnModelFree(model);
}
#endif

TEST_F(Loading, KeepsBothEndsOfALongMessage) {
  EXPECT_THAT(FromFile(std::string(9000, 'x')), AllOf(StartsWith("cannot load xx"), EndsWith("File name too long")));
}

}  // namespace
}  // namespace kiln::runtime
