// What imports must verify, and become kernels that do. docs/building.md says how to run it.

#include <cstddef>
#include <cstdint>
#include <fstream>
#include <string>

#include "absl/log/check.h"
#include "relax/analysis/verify.h"
#include "relax/frontend/tflite/import.h"
#include "relax/interpret/evaluator.h"
#include "relax/transform/legalize.h"
#include "tools/files/temporary_folder.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace relax = kiln::relax;
  static const kiln::TemporaryFolder folder = *kiln::TemporaryFolder::Create();
  const std::string path = folder.path() / "input";
  std::ofstream(path, std::ios::binary).write(reinterpret_cast<const char*>(data), static_cast<std::streamsize>(size));
  if (!relax::SummarizeTflite(path).ok()) return 0;
  relax::InterpreterEvaluator evaluator;
  absl::StatusOr<relax::Function> function = relax::ImportTflite(path, {}, evaluator);
  CHECK(!absl::IsInternal(function.status())) << function.status();
  if (!function.ok()) return 0;
  kiln::Module module;
  module.Put(*std::move(function));
  CHECK_OK(relax::Verify(module));
  CHECK_OK(relax::Verify(relax::LegalizeModule(module, relax::Fusion::kOff)));
  return 0;
}
