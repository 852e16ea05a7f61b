// compile MODEL OUTPUT: as `kiln compile`, but leaves to oneDNN what it can take.

#include "tools/driver/compile.h"

#include <algorithm>
#include <iostream>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "examples/onednn/compiler/back_end.h"
#include "ir/module/module.h"
#include "ir/pass/pass.h"
#include "relax/transform/offload.h"
#include "tools/driver/pipeline.h"

namespace kiln::onednn {
namespace {

// By then weights are constants with batch norms folded in, and convolutions are still convolutions.
void OffloadBeforeWinograd(driver::Pipeline& pipeline) {
  std::vector<Pass>& steps = pipeline.optimize.steps;
  const auto offload = [](Module module) { return relax::Offload(std::move(module), MakeBackEnd()); };
  steps.insert(std::ranges::find(steps, "use-winograd", &Pass::name), {"offload-onednn", offload});
}

}  // namespace
}  // namespace kiln::onednn

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: compile MODEL OUTPUT\n";
    return 2;
  }
  const absl::Status status =
      kiln::driver::CompileFile(argv[1], argv[2], {.edit_pipeline = kiln::onednn::OffloadBeforeWinograd});
  if (!status.ok()) std::cerr << "error: " << status.message() << "\n";
  return status.ok() ? 0 : 1;
}
