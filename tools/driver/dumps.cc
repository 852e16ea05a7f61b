#include "tools/driver/dumps.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "ir/node/status.h"
#include "tools/driver/gpu_back_ends.h"

namespace kiln::driver {
namespace {

// In the order of DumpKind.
constexpr std::array<std::string_view, 5> kFormats = {"relax", "tir", "ll", "asm", "source"};

}  // namespace

absl::StatusOr<Dumps> Dumps::Of(const std::vector<std::string>& formats, const Target& target) {
  const codegen::GpuBackEnd* gpu = GpuBackEndOf(target);
  Dumps dumps;
  for (const std::string& format : formats) {
    // For a CPU, the source that the back end compiles is LLVM's IR. tvmc's users know the graph as relay.
    const auto* found = std::ranges::find(kFormats, format == "source" && gpu == nullptr ? "ll"
                                                    : format == "relay"                  ? "relax"
                                                                                         : format);
    if (found == kFormats.end()) {
      return Error("cannot dump `", format, "`; the formats are ", absl::StrJoin(kFormats, ", "));
    }
    if (target.kind == "c" && (*found == "ll" || *found == "asm"))
      return Error("cannot dump `", format, "` for the target c, whose output is the source");
    dumps.texts_[found - kFormats.begin()].emplace();
    dumps.suffixes_[found - kFormats.begin()] = format == "relay"    ? format
                                                : *found == "source" ? gpu->language.suffix
                                                                     : *found;
  }
  return dumps;
}

void Dumps::Set(DumpKind kind, std::string text) {
  if (Wants(kind)) texts_[static_cast<size_t>(kind)] = std::move(text);
}

std::vector<std::string> Dumps::Paths(const std::string& output_path) const {
  std::vector<std::string> paths;
  for (size_t i = 0; i < kFormats.size(); ++i) {
    if (texts_[i]) paths.push_back(output_path + "." + suffixes_[i]);
  }
  return paths;
}

absl::Status Dumps::Stage(const std::string& output_path, StagedFiles& files) const {
  for (size_t i = 0; i < kFormats.size(); ++i) {
    const std::optional<std::string>& text = texts_[i];
    if (text) KILN_RETURN_IF_ERROR(files.Add(output_path + "." + suffixes_[i], *text));
  }
  return absl::OkStatus();
}

}  // namespace kiln::driver
