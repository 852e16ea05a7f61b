#include "tools/driver/pack_model_library.h"

#include <cstdlib>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "ffi/bundle.h"
#include "ffi/model_library.h"
#include "nlohmann/json.hpp"
#include "tools/driver/embedded/embedded.h"

namespace kiln::driver {
namespace {

using codegen::StaticProgram;
using Json = nlohmann::ordered_json;

constexpr int kModelLibraryVersion = 7;
constexpr uint64_t kParamsMagic = 0xF7E58D4F05049CB7;

// Reproducible builds set the time.
std::string Now() {
  const char* given = std::getenv("SOURCE_DATE_EPOCH");
  int64_t seconds = 0;
  const absl::Time time =
      given != nullptr && absl::SimpleAtoi(given, &seconds) ? absl::FromUnixSeconds(seconds) : absl::Now();
  return absl::FormatTime("%Y-%m-%d %H:%M:%SZ", time, absl::UTCTimeZone());
}

Json MemoryOf(const StaticProgram& program, const ffi::EntryInfo& entry, const codegen::SourceOptions& options) {
  int64_t io_bytes = 0;
  const auto describe = [&](const std::vector<StaticProgram::Tensor>& tensors) {
    Json all = Json::object();
    const std::vector<std::string> names = codegen::MembersOf(tensors);
    for (size_t i = 0; i < tensors.size(); ++i) {
      all[names[i]] = {{"dtype", tensors[i].dtype.name()}, {"size", tensors[i].bytes}};
      io_bytes += tensors[i].bytes;
    }
    return all;
  };
  Json main = {{"device", kDLCPU},
               {"workspace_size_bytes", program.arena_bytes},
               {"constants_size_bytes", entry.weight_bytes},
               {"inputs", describe(program.inputs)},
               {"outputs", describe(program.outputs)}};
  main["io_size_bytes"] = io_bytes;
  // What kernels need beside their tensors is in the arena already.
  Json kernels = Json::array();
  for (size_t kernel = 0; kernel < program.kernels.size(); ++kernel) {
    kernels.push_back({{"function_name", SymbolOf(program, kernel, options)},
                       {"workspace", Json::array({{{"device", kDLCPU}, {"workspace_size_bytes", 0}}})}});
  }
  return {{"functions", {{"main", Json::array({main})}, {"operator_functions", kernels}}}};
}

}  // namespace

std::string PackModelLibrary(const std::string& name, const StaticProgram& program, const ffi::Metadata& model,
                             const codegen::SourceOptions& options, const BareMetalCode& code) {
  const Json description = {{"model_name", name},       {"export_datetime", Now()},
                            {"target", {model.target}}, {"executors", {"aot"}},
                            {"style", "full-model"},    {"memory", MemoryOf(program, model.entries[0], options)}};
  const Json metadata = {{"version", kModelLibraryVersion}, {"modules", {{name, description}}}};
  // The weights are in the code, so the list of parameters is empty.
  const uint64_t no_params[] = {kParamsMagic, 0, 0, 0};

  std::string archive;
  const auto add = [&](std::string_view path, std::string_view bytes) {
    absl::StrAppend(&archive, ffi::EncodeMemberHeader(path, bytes.size()), bytes,
                    ffi::EncodeMemberPadding(bytes.size()));
  };
  add("metadata.json", metadata.dump(2) + "\n");
  add(ffi::kModelLibraryMember, ffi::EncodeMetadata(model));
  add("codegen/host/include/tvmgen_" + name + ".h", code.header);
  add("codegen/host/src/" + name + "_lib0.c", code.source);
  if (!code.object.empty()) add("codegen/host/lib/" + name + "_lib1.o", code.object);
  add("parameters/" + name + ".params", {reinterpret_cast<const char*>(no_params), sizeof no_params});
  add("runtime/kiln_server.h", BoardServerHeader());
  add("runtime/kiln_server.c", BoardServerSource());
  return archive + ffi::EncodeBundleEnd();
}

}  // namespace kiln::driver
