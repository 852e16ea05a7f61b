#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "ffi/dtype.h"
#include "ffi/metadata.h"
#include "nlohmann/json.hpp"
#include "tools/kiln/report.h"
#include "tools/run/value.h"

namespace kiln::cli {
namespace {

using Json = nlohmann::ordered_json;

// Fields may be added without raising it.
constexpr int kSchemaVersion = 1;

Json Joined(Json first, const Json& second) {
  first.update(second);
  return first;
}

Json NumberOrNull(std::optional<double> number) { return number ? Json(*number) : Json(); }

// A model's names need not be valid UTF-8.
std::string Print(const Json& json) {
  return Joined({{"schema_version", kSchemaVersion}}, json).dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json NumberOrNull(std::optional<int64_t> number) { return number ? Json(*number) : Json(); }

template <class T>
Json List(const std::vector<T>& items, Json (*convert)(const T&)) {
  Json list = Json::array();
  for (const T& item : items) list.push_back(convert(item));
  return list;
}

Json DimJson(const ffi::Dim& dim) {
  if (dim.extent) return *dim.extent;
  return dim.symbol.empty() ? Json() : Json(dim.symbol);
}

Json TensorJson(const ffi::ValueType& type) {
  Json json = {{"kind", "tensor"},
               {"dtype", ffi::DTypeName(type.dtype)},
               {"shape", type.dims ? List(*type.dims, DimJson) : Json()},
               {"device", ffi::DeviceName(type.device)}};
  for (const ffi::Dim& dim : type.dims.value_or(std::vector<ffi::Dim>())) {
    if (dim.max || dim.min.value_or(0) > 0) json["bounds"][dim.symbol] = {dim.min.value_or(0), NumberOrNull(dim.max)};
  }
  return json;
}

Json TypeJson(const ffi::ValueType& type) {
  switch (type.kind) {
    case kKilnScalarType: return {{"kind", "scalar"}, {"dtype", ffi::DTypeName(type.dtype)}};
    case kKilnSequenceType: return {{"kind", "sequence"}, {"item", TypeJson(type.item.front())}};
    case kKilnOptionalType: return {{"kind", "optional"}, {"item", TypeJson(type.item.front())}};
    case kKilnHandleType: return {{"kind", "handle"}, {"handle_name", type.handle_name}};
    case kKilnTensorType: break;
  }
  return TensorJson(type);
}

Json DeclarationJson(const ffi::ValueInfo& value) {
  Json json = Joined({{"name", value.name}}, TypeJson(value.type));
  if (value.in_place) json["in_place"] = true;
  return json;
}

Json ContentJson(const run::Outline& value) {
  if (value.items) return {{"kind", "sequence"}, {"items", List(*value.items, ContentJson)}};
  return value.type ? TypeJson(*value.type) : Json{{"kind", "none"}};
}

Json OutputJson(const run::Outline& output) { return Joined({{"name", output.name}}, ContentJson(output)); }

Json SignatureJson(const std::string& name, const std::vector<ffi::ValueInfo>& inputs,
                   const std::vector<ffi::ValueInfo>& outputs) {
  return {{"name", name}, {"inputs", List(inputs, DeclarationJson)}, {"outputs", List(outputs, DeclarationJson)}};
}

Json CallJson(const ffi::KernelCall& call) {
  return {{"kernel", call.kernel},
          {"nodes", call.nodes},
          {"flops", NumberOrNull(call.flops)},
          {"bytes", NumberOrNull(call.bytes)}};
}

Json ProfiledCallJson(const run::ProfiledCall& profiled) {
  return Joined({{"call", profiled.index}, {"count", profiled.count}, {"ms", profiled.milliseconds}},
                CallJson(profiled.call));
}

Json ScoreJson(const run::Score& score) { return {{"index", score.index}, {"value", score.value}}; }

Json EntryJson(const ffi::EntryInfo& entry) {
  return Joined(SignatureJson(entry.name, entry.inputs, entry.outputs),
                {{"weight_bytes", entry.weight_bytes},
                 {"arena_bytes", NumberOrNull(entry.arena_bytes)},
                 {"max_arena_bytes", NumberOrNull(entry.max_arena_bytes)},
                 {"arena_expression", entry.arena_expression},
                 {"calls", List(entry.calls, CallJson)}});
}

Json LevelJson(const ffi::Level& level) {
  return {{"target", level.target}, {"cpu_features", level.cpu_features}, {"entries", List(level.entries, EntryJson)}};
}

Json FindingJson(const compare::Origin& origin, const compare::Difference& difference) {
  return {{"tensor", origin.tensor}, {"node", origin.node}, {"error", difference.error}, {"worst", difference.worst}};
}

Json TensorJson(const compare::TensorReport& tensor) {
  return Joined(FindingJson(tensor.origin, tensor.difference), {{"agrees", tensor.agrees}});
}

}  // namespace

std::string ToJson(const run::RunReport& report) {
  Json json = {{"entry", report.entry}, {"threads", report.threads}, {"outputs", List(report.outputs, OutputJson)}};
  if (!report.target.empty()) json["target"] = report.target;
  if (report.timing) {
    json["median_ms"] = report.timing->median;
    json["mean_ms"] = report.timing->mean;
    json["min_ms"] = report.timing->min;
    json["max_ms"] = report.timing->max;
    json["std_ms"] = report.timing->standard_deviation;
  }
  if (report.top) json["top"] = List(report.top->scores, ScoreJson);
  if (report.profile) json["calls"] = List(*report.profile, ProfiledCallJson);
  return Print(json);
}

std::string ToJson(const run::ArtifactInfo& artifact) {
  const ffi::Metadata& metadata = artifact.metadata;
  return Print(
      {{"format_version", ffi::kFormatVersion},
       {"file_bytes", artifact.file_bytes},
       {"target", metadata.target},
       {"triple", metadata.triple},
       {"cpu_features", metadata.cpu_features},
       {"entries", List(metadata.entries, EntryJson)},
       {"gpu",
        artifact.gpu ? Json{{"kernels", artifact.gpu->kernels.size()}, {"images", artifact.GpuImages()}} : Json()},
       {"higher_levels", List(metadata.higher_levels, LevelJson)},
       {"separate_weight_bytes", metadata.separate_weights ? Json(metadata.separate_weights->bytes) : Json()}});
}

std::string ToJson(const driver::ModelSummary& model) {
  Json entry = SignatureJson("main", model.inputs, model.outputs);
  for (const char* role : {"inputs", "outputs"}) {
    for (Json& value : entry[role]) {
      if (const auto found = model.scales.find(value["name"].get<std::string>()); found != model.scales.end())
        value.update({{"scale", found->second.scale}, {"zero_point", found->second.zero_point}});
    }
  }
  return Print({{"entries", Json::array({entry})},
                {"operators", model.operator_counts},
                {"unsupported_operators", model.unsupported_operators},
                {"import_error", model.import.ok() ? Json() : Json(model.import.message())}});
}

std::string ToJson(const compare::Report& report) {
  Json json = {{"tensors", List(report.tensors, TensorJson)}, {"first_nan", nullptr}, {"fault", nullptr}};
  if (const auto& nan = report.nan) {
    json["first_nan"] = {{"tensor", nan->origin.tensor}, {"node", nan->origin.node}, {"expected", nan->is_expected}};
  }
  if (const auto& fault = report.fault) {
    json["fault"] =
        Joined(FindingJson(fault->origin, fault->difference), {{"allowed", fault->allowed.error},
                                                               {"in_unoptimised_build", fault->is_in_meaning},
                                                               {"pass", fault->pass ? Json(*fault->pass) : Json()}});
  }
  return Print(json);
}

std::string ToJson(const quantize::Report& report) {
  Json layers = Json::array(), outputs = Json::array();
  for (const auto& [name, kind, weights, low, high, own_error, total_error] : report.layers) {
    layers.push_back({{"name", name},
                      {"kind", kind},
                      {"weights", weights},
                      {"lowest", low},
                      {"highest", high},
                      {"own_error", own_error},
                      {"total_error", total_error}});
  }
  for (const auto& [name, error] : report.outputs) outputs.push_back({{"name", name}, {"error", error}});
  return Print({{"samples", report.samples}, {"layers", layers}, {"outputs", outputs}});
}

std::string ToJson(const tune::TuneReport& report) {
  Json kernels = Json::array();
  for (const tune::KernelReport& kernel : report.kernels) {
    kernels.push_back({{"kernel", kernel.name},
                       {"trials", kernel.trials()},
                       {"failures", kernel.failures.size()},
                       {"best_alone", NumberOrNull(kernel.best_alone())},
                       {"tuned", kernel.choice.has_value()},
                       {"before_ms", kernel.before_milliseconds},
                       {"after_ms", kernel.after_milliseconds}});
  }
  return Print({{"target", report.target},
                {"trials", report.trials},
                {"before_ms", report.before_milliseconds},
                {"after_ms", report.after_milliseconds},
                {"kernels", kernels}});
}

std::string ToJson(const profile::Report& report) {
  Json kernels = Json::array();
  for (const profile::Kernel& kernel : report.kernels) {
    Json candidates = Json::array(), failures = Json::array();
    for (const profile::Candidate& it : kernel.candidates) {
      candidates.push_back({{"decisions", it.decisions},
                            {"rules", it.is_rules},
                            {"winner", it.is_winner},
                            {"ms", it.milliseconds},
                            {"speedup", it.speedup},
                            {"gflops", NumberOrNull(it.gflops)},
                            {"gbps", NumberOrNull(it.gbps)},
                            {"share_of_peak", NumberOrNull(it.share_of_peak)}});
    }
    for (const driver::TuningRecord& it : kernel.failures) {
      failures.push_back(
          {{"decisions", it.decisions}, {"wrong", it.verdict == driver::Verdict::kWrong}, {"error", it.error}});
    }
    kernels.push_back({{"kernel", kernel.name},
                       {"calls", kernel.calls},
                       {"flops", kernel.flops ? Json(*kernel.flops) : Json()},
                       {"bytes", kernel.bytes ? Json(*kernel.bytes) : Json()},
                       {"peak_gbps", kernel.peak_gbps},
                       {"candidates", candidates},
                       {"failures", failures}});
  }
  return Print({{"operation", report.operation},
                {"target", report.target},
                {"peak_gflops", report.peak_gflops},
                {"rules_ms", report.rules_milliseconds},
                {"winners_ms", report.winners_milliseconds},
                {"kernels", kernels}});
}

}  // namespace kiln::cli
