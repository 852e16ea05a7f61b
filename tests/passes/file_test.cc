// Runs each file under testdata. With --update, under `bazel run`, it first rewrites their lower halves.

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iostream>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "gtest/gtest.h"
#include "tests/passes/same_results.h"
#include "tests/passes/test_file.h"
#include "tools/driver/opt.h"

namespace kiln::file_test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kFolder = "tests/passes/testdata";

// Enough for the rewrites that round differently, whichever file they are tried on.
constexpr double kRounding = 1e-5;

#define ASSERT_OK(status) ASSERT_TRUE((status).ok()) << (status).message()

// Without the stages.
std::set<std::string> PassNames(const driver::CompileOptions& compile) {
  std::set<std::string> names;
  for (const std::string_view line : absl::StrSplit(driver::ListPasses({.compile = compile}).value(), '\n')) {
    if (line.starts_with("  ")) names.emplace(line.substr(2));
  }
  return names;
}

void CheckFile(const fs::path& path, bool update) {
  absl::StatusOr<TestFile> file = TestFile::Read(path);
  ASSERT_OK(file.status());
  const absl::StatusOr<std::string> actual = file->ComputeLowerHalf();
  ASSERT_OK(actual.status());
  if (update && file->lower_half != *actual) {
    file->lower_half = *actual;
    ASSERT_TRUE(std::ofstream(path) << file->upper_half << file->lower_half << std::flush) << "cannot write " << path;
  }
  ASSERT_EQ(file->lower_half, *actual) << "If that is right: ./bazelw run //tests/passes:file_test -- --update";
  if (file->must_fail) return;

  const absl::StatusOr<Module> after = file->ParseExpected();
  ASSERT_OK(after.status());
  for (const int64_t size : file->sizes) {
    const absl::Status same = CheckSameResults(file->ParseInput().value(), *after, size, file->tolerance);
    ASSERT_OK(same);
  }
}

// Whatever half of whatever file a pass is given, it keeps the results or says what must come first.
void CheckEveryPassOn(const fs::path& path) {
  const absl::StatusOr<TestFile> file = TestFile::Read(path);
  ASSERT_OK(file.status());
  if (file->must_fail) return;
  for (const absl::StatusOr<Module>& half : {file->ParseInput(), file->ParseExpected()}) {
    ASSERT_OK(half.status());
    for (const std::string& pass : PassNames(file->options.compile)) {
      SCOPED_TRACE(pass);
      const absl::StatusOr<Module> after =
          driver::TransformModule(*half, {.passes = {pass}, .compile = file->options.compile}, "");
      if (absl::IsInvalidArgument(after.status()) && absl::StrContains(after.status().message(), "` must come "))
        continue;
      ASSERT_OK(after.status());
      const absl::Status same =
          CheckSameResults(*half, *after, file->sizes.back(), std::max(kRounding, file->tolerance));
      ASSERT_OK(same);
    }
  }
}

void CheckEveryPassHasAFile(const fs::path& folder) {
  std::set<std::string> untested = PassNames({});
  untested.merge(PassNames({.target = "cuda", .mixed_precision = "float16"}));
  for (const fs::path& path : FindTestFiles(folder)) {
    const absl::StatusOr<TestFile> file = TestFile::Read(path);
    if (!file.ok() || file->must_fail) continue;
    for (const std::string& pass : file->options.passes) untested.erase(pass);
  }
  EXPECT_EQ(untested, std::set<std::string>());
}

class FunctionTest final : public testing::Test {
 public:
  explicit FunctionTest(std::function<void()> body) : body_(std::move(body)) {}
  void TestBody() override { body_(); }

 private:
  std::function<void()> body_;
};

void Register(const char* suite, const std::string& name, const std::function<void()>& body) {
  testing::RegisterTest(suite, name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                        [body]() -> testing::Test* { return new FunctionTest(body); });
}

int Main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  const bool update = argc == 2 && std::string_view(argv[1]) == "--update";
  const char* workspace = std::getenv("BUILD_WORKSPACE_DIRECTORY");
  if (argc > 1 && (!update || workspace == nullptr)) {
    std::cerr << "usage: ./bazelw run //tests/passes:file_test -- [--update] [--gtest_filter=PATTERN]\n";
    return EXIT_FAILURE;
  }
  const fs::path folder = fs::path(update ? workspace : "") / kFolder;
  for (const fs::path& path : FindTestFiles(folder)) {
    const std::string name = path.lexically_relative(folder).replace_extension();
    Register("File", name, [=] { CheckFile(path, update); });
    Register("EveryPassOn", name, [=] { CheckEveryPassOn(path); });
  }
  Register("EveryPass", "HasAFile", [=] { CheckEveryPassHasAFile(folder); });
  return RUN_ALL_TESTS();
}

}  // namespace
}  // namespace kiln::file_test

int main(int argc, char** argv) { return kiln::file_test::Main(argc, argv); }
