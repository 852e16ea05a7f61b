#include "tools/run/runner.h"

#include "absl/log/check.h"
#include "ffi/weights_pack.h"
#include "rpc/client/board_harness.h"
#include "rpc/client/remote_harness.h"
#include "runtime/harness/local_harness.h"
#include "tools/emulator/emulator.h"
#include "tools/run/artifact_info.h"

namespace kiln::run {
namespace {

using LoadedHarness = absl::StatusOr<std::unique_ptr<runtime::Harness>>;

absl::Status ToStatus(const ffi::MaybeError& error) { return error ? Error(error->message) : absl::OkStatus(); }

absl::Status Prepare(const Device& device, const ArtifactInfo& artifact) {
  const std::string& target = artifact.metadata.target;
  const std::string kind = artifact.gpu ? target.substr(0, target.find(' ')) : "cpu";
  if (device.name.empty() || device.name == kind) return absl::OkStatus();
  if (artifact.gpu && device.is_emulator()) return emulator::Prepare(*artifact.gpu);
  return Error("the model is compiled for ", kind, ", so it cannot run on --device ", device.name,
               "; that takes --target ", device.UsualTarget());
}

std::string_view AdviceOnEmulating(const ArtifactInfo& artifact, const Device& device) {
  if (!artifact.gpu || !emulator::CanRun(*artifact.gpu)) return "";
  if (artifact.gpu->device == kDLMetal)
    return "\nTo run it on the CPU, compile for \"metal -mtriple=native\" and pass --device emulator.";
  return device.is_emulator() ? "" : "\nTo run it on the CPU, pass --device emulator.";
}

LoadedHarness LoadHere(const runtime::HarnessOptions& options, const ArtifactInfo& artifact, const Device& device) {
  auto harness = runtime::LocalHarness::Load(options, device.is_emulator() ? emulator::FindDriverFunction : nullptr);
  if (harness.ok()) return std::move(*harness);
  const auto& [kind, message] = harness.error();
  return Error(message, kind == kKilnUnsupportedError ? AdviceOnEmulating(artifact, device) : "");
}

}  // namespace

absl::StatusOr<Runner> Runner::Load(const std::filesystem::path& artifact, int threads, const std::string& entry,
                                    const std::string& weights, const Device& device,
                                    const std::shared_ptr<rpc::Session>& remote) {
  KILN_ASSIGN_OR_RETURN(const ArtifactInfo info, ReadArtifactInfo(artifact));
  if (info.is_model_library)
    return Error(artifact.string(), " is for bare metal; build it into a board's firmware, and pass --rpc-serial");
  if (info.metadata.separate_weights && !(info.is_bundle && weights.empty())) {
    const std::string pack = weights.empty() ? ffi::DefaultPackPath(artifact.string()) : weights;
    KILN_RETURN_IF_ERROR(CheckPackIsIntact(pack, *info.metadata.separate_weights));
  }
  KILN_RETURN_IF_ERROR(Prepare(device, info));
  const runtime::HarnessOptions options = {artifact, weights, entry, threads, device.index};
  KILN_ASSIGN_OR_RETURN(
      std::unique_ptr<runtime::Harness> harness,
      remote ? LoadedHarness(ToStatusOr(rpc::RemoteHarness::Load(remote, options))) : LoadHere(options, info, device));
  const ffi::EntryInfo* chosen = runtime::FindEntry(info.metadata, harness->choices().target, harness->choices().entry);
  if (chosen == nullptr) return Error(artifact.string(), " changed while it was being loaded");
  return Runner(*chosen, std::move(harness));
}

absl::StatusOr<Runner> Runner::Attach(const std::filesystem::path& archive,
                                      const std::shared_ptr<rpc::Session>& board) {
  KILN_ASSIGN_OR_RETURN(const ArtifactInfo info, ReadArtifactInfo(archive));
  if (!info.is_model_library)
    return Error(archive.string(), " is not for a board; pass the model, or its archive from -f mlf");
  KILN_ASSIGN_OR_RETURN(std::unique_ptr<runtime::Harness> harness,
                        ToStatusOr(rpc::AttachToBoard(board, info.metadata)));
  return Runner(info.metadata.entries[0], std::move(harness));
}

absl::Status Runner::SetInputs(absl::Span<const Value> inputs) {
  CHECK_EQ(inputs.size(), entry_.inputs.size());
  arguments_ = std::make_unique<Arguments>();
  for (size_t i = 0; i < inputs.size(); ++i) arguments_->Add(entry_.inputs[i], inputs[i]);
  return ToStatus(harness_->SetInputs(arguments_->values()));
}

absl::Status Runner::Run() { return ToStatus(harness_->Run()); }

absl::StatusOr<std::vector<Value>> Runner::Outputs() {
  KILN_ASSIGN_OR_RETURN(const std::vector<KilnAny> results, ToStatusOr(harness_->Outputs()));
  std::vector<Value> outputs;
  for (const ffi::ValueInfo& output : entry_.outputs) {
    absl::StatusOr<Value> value = FromResult(output.type, results[outputs.size()]);
    KILN_RETURN_IF_ERROR(WithContext(value.status(), "output `", output.name, "`"));
    outputs.push_back(*std::move(value));
  }
  return outputs;
}

}  // namespace kiln::run
