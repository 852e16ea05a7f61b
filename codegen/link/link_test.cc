#include "codegen/link/link.h"

#include <dlfcn.h>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include "codegen/llvm/compile.h"
#include "codegen/llvm/resolve_target.h"
#include "ffi/artifact.h"
#include "ffi/testing/serial_context.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "ir/expr/build.h"

namespace kiln::codegen {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr int64_t kBiasOffset = 1 << 20;

// y = x * scale + bias for up to three elements, in two calls with the arena between them.
std::vector<tir::PrimFunc> ScaleAndShift() {
  const auto kernel = [](const std::string& name, BinaryOp op) {
    const Var n("n");
    const Var i("i");
    const Buffer a("a", kFloat32, {n});
    const Buffer b("b", kFloat32, {n});
    const Buffer c("c", kFloat32, {n});
    const tir::Store store = {c, {i}, MakeBinary(op, a[{i}], b[{i}])};
    return tir::PrimFunc{name, {a, b, c}, {n}, tir::For{i, n, store, tir::LoopKind::kParallel}};
  };
  const Var n("n");
  const Var arena("arena", kHandle);
  const Expr weights = MakeCall(Intrinsic::kWeights, {});
  const Expr bias = MakeCall(Intrinsic::kByteOffset, {weights, kBiasOffset});
  const tir::Stmt body = tir::MakeSeq({
      tir::Bind{n, MakeCall(Intrinsic::kInputDim, {1, 1})},
      tir::Assert{n <= 3, "{} is too long", {n}},
      tir::Bind{arena, MakeCall(Intrinsic::kArena, {n * 4})},
      tir::Invoke{"free", {MakeCall(Intrinsic::kInputData, {1}), weights, arena, n}, 0},
      tir::Invoke{"a \"name\"\n", {arena, bias, MakeCall(Intrinsic::kOutput, {0, 1, n}), n}, 1},
  });
  return {kernel("free", BinaryOp::kMul), kernel("a \"name\"\n", BinaryOp::kAdd), {"main", {}, {}, body, 0}};
}

ArtifactParts PartsFor(const Target& target, int threads = 1) {
  const CompiledCode code = Compile(ScaleAndShift(), target, {.threads = threads});
  return {
      .target = target,
      .objects = code.objects,
      .entries = code.entries,
      .metadata = {.triple = target.triple, .entries = {{.name = "main"}}},
      .weights = {{kBiasOffset, Array::Of<float>(kFloat32, {3}, {10, 20, 30})},
                  {0, Array::Of<float>(kFloat32, {3}, {2, 3, 4})}},
  };
}

class LinkTest : public ::testing::Test {
 protected:
  LinkTest() { fs::create_directories(folder_); }
  ~LinkTest() override { fs::remove_all(folder_); }

  absl::StatusOr<std::string> Link(const ArtifactParts& parts, const fs::path& scratch = ".") const {
    std::string file;
    absl::Status status = LibraryFormatOf(parts.target).link(parts, folder_ / scratch, [&](std::string_view bytes) {
      file += bytes;
      return absl::OkStatus();
    });
    if (!status.ok()) return status;
    return file;
  }

  std::vector<fs::path> Files() const { return {fs::directory_iterator(folder_), {}}; }

  fs::path folder_ = fs::path(::testing::TempDir()) / "a folder";
  fs::path path_ = folder_ / "model.so";
};

TEST_F(LinkTest, LoadsAndRunsWithItsWeightsMapped) {
  std::ofstream(path_, std::ios::binary) << Link(PartsFor(HostTarget())).value();
  EXPECT_THAT(Files(), ElementsAre(path_));
  void* library = dlopen(path_.c_str(), RTLD_NOW);
  ASSERT_NE(library, nullptr) << dlerror();
  EXPECT_EQ(dlsym(library, "kernel.free"), nullptr);
  const auto& model = *static_cast<const KilnLinkedModel*>(dlsym(library, ffi::kModelSymbol));
  const auto payload = ffi::ParseLoadedPayload(model.payload);
  ASSERT_TRUE(payload.ok()) << payload.error().message;
  EXPECT_EQ(payload->weights.size(), kBiasOffset + 12);
  ASSERT_EQ(model.entry_count, 1);
  const KilnEntry entry = model.entries[0];

  std::vector<float> x = {1, 2, 3};
  std::vector<int64_t> shape = {1, 3};
  const DLTensor tensor = {.data = x.data(), .device = {kDLCPU, 0}, .ndim = 2, .shape = shape.data()};
  const std::vector<KilnAny> args = {{.kind = kKilnNone}, {.kind = kKilnTensor, .tensor = &tensor}};
  for (const bool profiles : {false, true}) {
    ffi::SerialContext context(2);
    if (profiles) context.EnableMarks();
    ASSERT_EQ(entry(&context, payload->weights.data(), args.data(), 2), 0) << context.error();
    const ffi::SerialContext::Output& output = context.outputs().at(0);
    EXPECT_THAT(output.shape, ElementsAre(1, 3));
    EXPECT_THAT(absl::MakeSpan(static_cast<float*>(output.data), 3), ElementsAre(12, 26, 42));
    EXPECT_EQ(context.arena_bytes(), 12);
    EXPECT_EQ(context.marks(), (profiles ? std::vector<int32_t>{0, 1, -1} : std::vector<int32_t>{}));
  }
  for (const auto& [length, error] : {std::pair(4, "4 is too long"), std::pair(-1, "cannot allocate -4 bytes")}) {
    ffi::SerialContext context;
    shape[1] = length;
    EXPECT_NE(entry(&context, payload->weights.data(), args.data(), 2), 0);
    EXPECT_EQ(context.error(), error);
  }
  dlclose(library);
}

TEST_F(LinkTest, GivesEachTargetItsFormatAndTheSameBytesWhateverTheFolderAndThreads) {
  fs::create_directory(folder_ / "other");
  using enum ffi::Container;
  for (const auto& [name, container] :
       {std::pair("x86-64", kElf), std::pair("aarch64", kElf), std::pair("riscv64", kElf),
        std::pair("apple-m1", kMachO), std::pair("wasm32", kWebAssembly)}) {
    SCOPED_TRACE(name);
    const Target target = ResolveTarget(name).value();
    const std::string file = Link(PartsFor(target)).value();
    EXPECT_TRUE(file == Link(PartsFor(target, 3), "other").value());
    EXPECT_EQ(ffi::ContainerOf(file), container);
    const auto payload = ffi::ParseArtifactAndWeights(file);
    ASSERT_TRUE(payload.ok()) << payload.error().message;
    EXPECT_EQ(payload->metadata.triple, target.triple);
    EXPECT_EQ(payload->weights.size(), kBiasOffset + 12);
  }
}

TEST_F(LinkTest, SaysWhyItFailsAndLeavesNothingBehind) {
  ArtifactParts parts = PartsFor(HostTarget());
  EXPECT_THAT(Link(parts, "missing").status().message(), HasSubstr("No such file or directory"));
  parts.objects.erase(parts.objects.begin());
  EXPECT_THAT(Link(parts).status().message(), HasSubstr("undefined hidden symbol: kernel.free"));
  EXPECT_TRUE(Files().empty());
}

}  // namespace
}  // namespace kiln::codegen
