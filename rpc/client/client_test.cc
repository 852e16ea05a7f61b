#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include "rpc/client/machine_target.h"
#include "rpc/client/remote_harness.h"
#include "rpc/server/child.h"
#include "rpc/server/server.h"
#include "runtime/testing/sample_artifact.h"

namespace kiln::rpc {
namespace {

using runtime::FloatsOf;
using runtime::TestTensor;
using testing::ElementsAre;
using testing::HasSubstr;

KilnAny AnyOf(const DLTensor& tensor) { return {.kind = kKilnTensor, .tensor = &tensor}; }

class ClientTest : public testing::Test {
 protected:
  void SetUp() override {
    Socket listener = std::move(*Listen({}, false));
    const std::string address = listener.endpoint.address().ToString();
    server_ = std::move(*Child::Start(Child::Ending::kAsked, SOCK_STREAM));
    if (!server_.child.exists()) {
      CatchStopSignals();
      Serve(std::move(listener), {}, std::nullopt);
      _exit(0);
    }
    const auto session = Session::Open({address}, {});
    ASSERT_TRUE(session.ok()) << session.error().message;
    session_ = *session;
  }

  std::unique_ptr<RemoteHarness> Load(const std::string& entry, float weight = 2) {
    const std::string path = runtime::WriteSampleArtifact("model.so", runtime::SampleMetadata(), weight);
    return std::move(*RemoteHarness::Load(session_, {.artifact = path, .entry = entry}));
  }

  Child::Fork server_;
  std::shared_ptr<Session> session_;
};

TEST_F(ClientTest, KeepsSeveralModelsApart) {
  TestTensor<float> x = {{2, 2}, {1, 2, 3, 4}}, bias = {{2}, {10, 20}};
  const DLTensor views[] = {x.view(), bias.view()};
  const KilnAny inputs[] = {AnyOf(views[0]), AnyOf(views[1])};
  const auto twice = Load("main", 2), thrice = Load("main", 3);
  for (RemoteHarness* harness : {twice.get(), thrice.get()}) {
    ASSERT_FALSE(harness->SetInputs(inputs));
    ASSERT_FALSE(harness->Run());
  }
  EXPECT_THAT(FloatsOf(*twice->Outputs()->at(0).tensor), ElementsAre(12, 14, 26, 28));
  EXPECT_THAT(FloatsOf(*thrice->Outputs()->at(0).tensor), ElementsAre(13, 16, 29, 32));
  EXPECT_EQ(twice->Profile({1, 1})->size(), 2);
  EXPECT_EQ(twice->Trace(1)->omitted, 1);
}

TEST_F(ClientTest, CarriesSequencesScalarsAndOptionals) {
  TestTensor<float> first = {{2}, {1, 2}}, empty = {{0, 3}, {}}, last = {{}, {3}};
  const DLTensor views[] = {first.view(), empty.view(), last.view()};
  const KilnAny items[] = {AnyOf(views[0]), AnyOf(views[1]), AnyOf(views[2])};
  const KilnSequence sequence = {items, 3};
  KilnAny inputs[] = {{.kind = kKilnSequence, .sequence = &sequence}, {.kind = kKilnFloat, .real = -0.5}};
  const auto harness = Load("reverse");

  ASSERT_FALSE(harness->SetInputs(inputs));
  ASSERT_FALSE(harness->Run());
  const std::vector<KilnAny> outputs = *harness->Outputs();
  ASSERT_EQ(outputs[0].sequence->count, 3);
  EXPECT_THAT(FloatsOf(*outputs[0].sequence->items[0].tensor), ElementsAre(-1.5));
  EXPECT_EQ(outputs[0].sequence->items[1].tensor->shape[1], 3);
  EXPECT_THAT(FloatsOf(*outputs[0].sequence->items[2].tensor), ElementsAre(-0.5, -1));
  EXPECT_EQ(outputs[1].integer, 3);

  inputs[1] = {};
  ASSERT_FALSE(harness->SetInputs(inputs));
  ASSERT_FALSE(harness->Run());
  EXPECT_EQ(harness->Outputs()->at(0).kind, kKilnNone);
}

TEST_F(ClientTest, SurvivesARefusalAndKeepsItsKind) {
  const auto harness = Load("main");
  const KilnAny handle[] = {{.kind = kKilnHandle}};
  EXPECT_THAT(harness->SetInputs(handle)->message, HasSubstr("a handle means nothing"));
  EXPECT_EQ(harness->Run()->kind, kKilnTypeError);
  EXPECT_FALSE(session_->device().has_ended());
}

TEST_F(ClientTest, UnloadsAModelThatIsNoLongerHeld) {
  Load("main");
  EXPECT_THAT(session_->device().Tell(wire::Run{1})->message, HasSubstr("inputs"));
  const auto next = Load("main");
  EXPECT_THAT(session_->device().Tell(wire::Run{1})->message, HasSubstr("no model 1 is loaded"));
}

TEST(TargetFor, UsesWhatTheMachineHas) {
  EXPECT_EQ(TargetFor({"aarch64", {"sve", "dotprod", "fullfp16"}, 4, "linux-gnu"}),
            "llvm -mtriple=aarch64-linux-gnu -mattr=+fullfp16,+dotprod -num-cores=4");
  EXPECT_EQ(TargetFor({"x86_64", {"sse3", "avx2"}, 1, "linux-gnu"}),
            "llvm -mtriple=x86_64-linux-gnu -mcpu=x86-64 -num-cores=1");
  EXPECT_EQ(TargetFor({"aarch64", {"dotprod"}, 6, "linux-gnu"}, "cuda"), "cuda -mtriple=aarch64-linux-gnu");
}

}  // namespace
}  // namespace kiln::rpc
