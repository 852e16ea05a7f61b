#include "tests/fuzz/check_readers.h"

#include <filesystem>
#include <fstream>
#include <string>
#include <utility>
#include <vector>

#include "ffi/artifact.h"
#include "ffi/bundle.h"
#include "ffi/metadata.h"
#include "ffi/weights_pack.h"
#include "ir/node/status.h"
#include "relax/frontend/onnx/import.h"
#include "relax/interpret/evaluator.h"
#include "relax/script/dialect.h"
#include "relax/transform/legalize.h"
#include "tir/script/dialect.h"
#include "tools/files/temporary_folder.h"
#include "tools/run/npy.h"
#include "tools/run/npz.h"
#include "tools/run/numpy_values.h"
#include "tools/run/value_proto.h"

namespace kiln {
namespace {

using ffi::ValueType;

// In a folder that holds nothing else, so that no external data is found.
std::filesystem::path ScratchFile() {
  static const TemporaryFolder folder = *TemporaryFolder::Create();
  return folder.path() / "input";
}

absl::Status CheckWritesBack(const Array& array) {
  const absl::StatusOr<std::string> file = run::EncodeNpy(array);
  if (!file.ok()) return absl::OkStatus();  // It has too many axes.
  KILN_ASSIGN_OR_RETURN(const Array again, run::DecodeNpy(*file));
  return again.shape() == array.shape() && again.bytes() == array.bytes() ? absl::OkStatus() : Error("it changed");
}

std::vector<ffi::ValueInfo> OneOfEachKind() {
  const ValueType tensor = ValueType::UnrankedTensor(kFloat32.ToDLPack());
  return {{"a", tensor},
          {"b", ValueType::Sequence(tensor)},
          {"c", ValueType::Optional(ValueType::Sequence(ValueType::Sequence(tensor)))}};
}

}  // namespace

absl::StatusOr<bool> CheckOnnx(std::string_view file) {
  std::ofstream(ScratchFile(), std::ios::binary) << file;
  if (!relax::SummarizeOnnx(ScratchFile()).ok()) return false;
  relax::InterpreterEvaluator evaluator;
  absl::StatusOr<relax::Function> function = relax::ImportOnnx(ScratchFile(), {}, evaluator);
  if (absl::IsInternal(function.status())) return function.status();
  if (!function.ok()) return false;
  Module module;
  module.Put(*std::move(function));
  const std::vector<Dialect> dialects = {tir::KernelDialect(), relax::GraphDialect()};
  KILN_RETURN_IF_ERROR(VerifyModule(module, dialects));
  KILN_RETURN_IF_ERROR(VerifyModule(relax::LegalizeModule(module, relax::Fusion::kOff), dialects));
  return true;
}

absl::StatusOr<bool> CheckTensors(std::string_view file) {
  const std::vector<ffi::ValueInfo> inputs = OneOfEachKind();
  std::vector<run::NamedArray> arrays = run::DecodeNpz(file).value_or(std::vector<run::NamedArray>());
  bool is_taken = !arrays.empty();
  const absl::StatusOr<Array> lone = run::DecodeNpy(file);
  for (const ffi::ValueInfo& input : inputs) {
    if (lone.ok()) arrays.push_back({input.name, *lone});
    is_taken |= lone.ok() || run::DecodeValueProto(file, input.type, ScratchFile()).ok();
  }
  for (const run::NamedArray& named : arrays) KILN_RETURN_IF_ERROR(CheckWritesBack(named.array));
  run::AssembleInputs(arrays, inputs).IgnoreError();
  return is_taken;
}

absl::StatusOr<bool> CheckArtifact(std::string_view file) {
  const ffi::Result<ffi::Bundle> bundle = ffi::Unbundle(file);
  if (!bundle.ok()) return false;
  if (ffi::ParsePackAndWeights(bundle->pack.value_or(file), {}).ok()) return true;
  if (ffi::ParseArtifactAndWeights(bundle->library).ok()) return true;
  const ffi::Result<ffi::Metadata> metadata = ffi::DecodeMetadata(file);
  if (!metadata.ok()) return false;
  for (const ffi::EntryInfo& entry : metadata->entries) {
    for (const auto* values : {&entry.inputs, &entry.outputs}) {
      for (const ffi::ValueInfo& value : *values) {
        if (ffi::TypeName(value.type).empty()) return Error("a type has no name");
      }
    }
  }
  const std::string encoded = ffi::EncodeMetadata(*metadata);
  const ffi::Result<ffi::Metadata> again = ffi::DecodeMetadata(encoded);
  if (!again.ok() || ffi::EncodeMetadata(*again) != encoded) return Error("the metadata does not come back equal");
  return true;
}

}  // namespace kiln
