// The C API on emulated GPUs, against the CPU, which the other tests hold against transformers.

#include <barrier>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <memory>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "runtime/llm/kiln_llm.h"
#include "tools/driver/compile.h"
#include "tools/emulator/emulator.h"
#include "tools/run/artifact_info.h"

namespace kiln {
namespace {

using Model = std::shared_ptr<KilnModel>;
using testing::FloatNear;
using testing::Pointwise;

constexpr int64_t kVocabulary = 50;

std::filesystem::path MakeFolder() {
  std::filesystem::path folder = std::filesystem::path(testing::TempDir()) / "model";
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "config.json") << R"({"model_type": "llama", "vocab_size": 50, "hidden_size": 32,
    "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 4, "num_key_value_heads": 2,
    "tie_word_embeddings": true})";
  std::vector<std::string> entries;
  std::vector<float> weights;
  std::mt19937 random(1);
  const auto add = [&](const std::string& name, const std::vector<int>& shape) {
    const size_t start = weights.size();
    for (int i = std::reduce(shape.begin(), shape.end(), 1, std::multiplies()); i > 0; --i)
      weights.push_back(std::normal_distribution<float>(shape.size() == 1 ? 1 : 0, 0.2F)(random));
    entries.push_back(absl::StrCat("\"model.", name, R"(.weight": {"dtype": "F32", "shape": [)",
                                   absl::StrJoin(shape, ","), "], \"data_offsets\": [", 4 * start, ",",
                                   4 * weights.size(), "]}"));
  };
  add("embed_tokens", {kVocabulary, 32});
  for (const char* name : {"norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"}) add(name, {32});
  for (const char* name : {"layers.0.self_attn.q_proj", "layers.0.self_attn.o_proj"}) add(name, {32, 32});
  for (const char* name : {"layers.0.self_attn.k_proj", "layers.0.self_attn.v_proj"}) add(name, {16, 32});
  for (const char* name : {"layers.0.mlp.gate_proj", "layers.0.mlp.up_proj"}) add(name, {64, 32});
  add("layers.0.mlp.down_proj", {32, 64});
  const std::string header = "{" + absl::StrJoin(entries, ",") + "}";
  const uint64_t length = header.size();
  std::ofstream file(folder / "model.safetensors", std::ios::binary);
  file.write(reinterpret_cast<const char*>(&length), sizeof length) << header;
  file.write(reinterpret_cast<const char*>(weights.data()), 4 * std::ssize(weights));
  return folder;
}

Model Load(const std::string& target, const relax::LanguageOptions& language = {}) {
  const std::string artifact = testing::TempDir() + "/model.so";
  CHECK_OK(driver::CompileFile(
      MakeFolder(), artifact,
      {.target = target, .import = {.language = language}, .strict_math = true, .runs_here = true}));
  if (const auto gpu = run::ReadArtifactInfo(artifact)->gpu) CHECK_OK(emulator::Prepare(*gpu));
  const KilnModelOptions options = {.size = sizeof(options), .find_driver_function = emulator::FindDriverFunction};
  KilnModel* model = nullptr;
  CHECK_EQ(KilnModelLoad(artifact.c_str(), &options, &model), 0) << KilnLastError();
  return {model, KilnModelFree};
}

// The logits of a prefill in chunks, of a batch in which a fork parts from it, and of one more token.
std::vector<float> ThroughEveryEntry(Model model) {
  const KilnLlmOptions options = {.size = sizeof options, .cache_tokens = 128, .chunk_tokens = 30};
  KilnLlm* llm = nullptr;
  CHECK_EQ(KilnLlmCreate(model.get(), &options, &llm), 0) << KilnLlmLastError();
  model.reset();
  std::vector<int32_t> tokens(37);
  std::iota(tokens.begin(), tokens.end(), 3);
  std::vector<KilnLlmSequence> sequences(2);
  std::vector<float> logits(5 * kVocabulary);
  const bool failed = KilnLlmAdd(llm, 0, sequences.data()) != 0 ||
                      KilnLlmPrefill(llm, sequences[0], tokens.data(), std::ssize(tokens), logits.data(), 2) != 0 ||
                      KilnLlmAdd(llm, sequences[0], &sequences[1]) != 0 ||
                      KilnLlmDecode(llm, sequences.data(), tokens.data(), 2, &logits[2 * kVocabulary]) != 0 ||
                      KilnLlmDecode(llm, sequences.data(), tokens.data(), 1, &logits[4 * kVocabulary]) != 0;
  EXPECT_FALSE(failed) << KilnLlmLastError();
  KilnLlmFree(llm);
  return logits;
}

TEST(EmulatedLlm, CudaGivesTheLogitsOfTheCpu) {
  EXPECT_THAT(ThroughEveryEntry(Load("cuda -arch=sm_80")), Pointwise(FloatNear(1e-4), ThroughEveryEntry(Load("llvm"))));
}

TEST(EmulatedLlm, MetalUnpacksQuantisedWeights) {
  const relax::LanguageOptions four_bits = {.quantize = "int4", .cache_type = "float32"};
  EXPECT_THAT(ThroughEveryEntry(Load("metal", four_bits)),
              Pointwise(FloatNear(1e-4), ThroughEveryEntry(Load("llvm", four_bits))));
}

// By the entry itself, with no MPI. The third run replays a graph.
std::vector<float> DecodeThreeTokens(const Model& model) {
  const KilnSessionOptions options = {.size = sizeof options, .entry = "decode"};
  KilnSession* session = nullptr;
  CHECK_EQ(KilnSessionCreate(model.get(), &options, &session), 0) << KilnLastError();
  std::vector<DLManagedTensorVersioned*> cache;
  for (const KilnValueInfo* state : {KilnSessionEntry(session)->inputs[5], KilnSessionEntry(session)->inputs[6]}) {
    const std::vector<int64_t> shape = {1, state->dims[1]->extent, state->dims[2]->extent, state->dims[3]->extent};
    CHECK_EQ(KilnModelAllocate(model.get(), state->dtype, 4, shape.data(), &cache.emplace_back()), 0);
  }
  std::vector<int64_t> ones = {1, 1}, one_visit = {1, 3};
  std::vector<int32_t> zeros(3);
  const auto integers = [](int32_t* data, int32_t rank, std::vector<int64_t>& shape) {
    return DLTensor{data, {kDLCPU, 0}, rank, {kDLInt, 32, 1}, shape.data()};
  };
  for (int32_t position = 0; position < 3; ++position) {
    int32_t token = 20 * position;
    const std::vector<DLTensor> inputs = {integers(&token, 1, ones),
                                          integers(&position, 1, ones),
                                          integers(&position, 1, ones),
                                          integers(zeros.data(), 2, one_visit),
                                          integers(zeros.data(), 2, ones),
                                          cache[0]->dl_tensor,
                                          cache[1]->dl_tensor};
    CHECK_EQ(KilnSessionRun(session, inputs.data(), inputs.size(), nullptr, 0), 0) << KilnLastError();
  }
  const auto* data = static_cast<const float*>(KilnSessionResult(session, 0)->data);
  std::vector<float> logits(data, data + kVocabulary);
  KilnSessionFree(session);
  for (DLManagedTensorVersioned* tensor : cache) tensor->deleter(tensor);
  return logits;
}

TEST(EmulatedLlm, TwoShardsMeetThroughNccl) {
  struct Post {
    std::barrier<> meeting{2};
    std::string letter;
  } post;
  using Member = std::pair<Post*, int>;
  const auto broadcast = [](void* user, void* bytes, size_t size) {
    const auto [post, rank] = *static_cast<Member*>(user);
    if (rank == 0) post->letter.assign(static_cast<char*>(bytes), size);
    post->meeting.arrive_and_wait();
    std::memcpy(bytes, post->letter.data(), size);
    return 0;
  };
  const std::vector<Model> shards = {Load("cuda -arch=sm_80", {.shard = "0/2"}),
                                     Load("cuda -arch=sm_80", {.shard = "1/2"})};
  std::vector<std::vector<float>> logits(2);
  const auto run = [&](int rank) {
    Member member = {&post, rank};
    const KilnGroup group = {sizeof group, rank, 2, broadcast, &member};
    CHECK_EQ(KilnModelJoin(shards[rank].get(), &group), 0) << KilnLastError();
    logits[rank] = DecodeThreeTokens(shards[rank]);
  };
  std::thread other(run, 1);
  run(0);
  other.join();
  EXPECT_EQ(logits[0], logits[1]);
  EXPECT_THAT(logits[0], Pointwise(FloatNear(1e-4), DecodeThreeTokens(Load("llvm"))));
}

}  // namespace
}  // namespace kiln
