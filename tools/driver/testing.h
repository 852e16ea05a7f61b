#pragma once

// Runs programs interpreted, compiled under a context that watches their memory, and compiled under the runtime.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ffi/metadata.h"
#include "ir/module/module.h"
#include "relax/interpret/interpret.h"
#include "relax/transform/testing.h"
#include "runtime/kiln_runtime.h"

namespace kiln::driver {

Array Floats(std::vector<int64_t> shape, const std::vector<float>& values);
Array Floats(const std::vector<float>& values);
Array Integer(int64_t value);
Array Truth(bool value);

// Whether the module's text reads back as the same module, at the start and after every pass of the pipeline.
::testing::AssertionResult ReadsBackAfterEveryPass(Module module);

class ProgramTest : public relax::GraphTest {
 protected:
  ~ProgramTest() override;

  relax::Value Scalar(float value) { return builder_.EmitConstant(Floats({}, {value})); }

  // An input that is one int64.
  Expr SizeInput(int64_t min = 0);

  // Adds the function that is being built to `module_`, and compiles that. It expects ReadsBackAfterEveryPass too.
  void Compile(const relax::Values& results);

  // The results and then any state, such as `2x1[3 4] {1[5] 0[]} none | 1[6]`, or else `error: ` and its message. It is
  // a failure if the runs disagree, or if the artifact leaks or reads a block that it released.
  std::string Run(const std::vector<relax::Datum>& inputs, const std::string& entry = "main");

  Module module_;
  relax::PackedFunctions packed_;

  // Of the artifact.
  std::string path_;
  ffi::Metadata metadata_;
  int64_t weight_bytes_ = 0;

  // Of its last run.
  int64_t allocations_ = 0;
  int64_t most_live_blocks_ = 0;

 private:
  std::string RunCompiled(const std::vector<relax::Datum>& inputs, const std::string& entry);
  std::string RunInRuntime(const std::vector<relax::Datum>& inputs, const std::string& entry);

  KilnModel* model_ = nullptr;
  std::map<std::string, KilnSession*> sessions_;  // Kept, so that a run follows any that failed.
  void* library_ = nullptr;
  const KilnLinkedModel* code_ = nullptr;
  const void* weights_ = nullptr;
};

}  // namespace kiln::driver
