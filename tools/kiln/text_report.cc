#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "ffi/metadata.h"
#include "tools/kiln/report.h"
#include "tools/run/value.h"

namespace kiln::cli {
namespace {

using Row = std::vector<std::string>;

constexpr size_t kMaxNodesShown = 3;
constexpr size_t kMaxDifferencesShown = 10;

// A model's names must not steer the terminal.
std::string Printable(std::string text) {
  std::ranges::replace_if(text, absl::ascii_iscntrl, '?');
  return text;
}

// `alignment` has an `l` or an `r` for each column.
std::string Table(std::string_view title, std::string_view alignment, const std::vector<Row>& rows) {
  std::vector<int> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max<int>(widths[i], row[i].size());
  }
  std::string text = absl::StrCat(title, rows.empty() ? ": none\n" : ":\n");
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      absl::StrAppendFormat(&line, "  %*s", alignment[i] == 'l' ? -widths[i] : widths[i], Printable(row[i]));
    }
    absl::StrAppend(&text, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return text;
}

std::string Count(int64_t count, std::string_view noun) {
  return absl::StrCat(count, " ", noun, count == 1 ? "" : "s");
}

std::string Size(int64_t bytes) {
  if (bytes < 1024) return Count(bytes, "byte");
  if (bytes < 1024 * 1024) return absl::StrFormat("%.1f KiB", bytes / 0x1p10);
  return absl::StrFormat("%.1f MiB", bytes / 0x1p20);
}

std::string InUnitsOf(double unit, std::optional<int64_t> amount) {
  return amount && unit > 0 ? absl::StrFormat("%.1f", *amount / unit) : "-";
}

std::string Nodes(absl::Span<const std::string> nodes) {
  const std::string shown = absl::StrJoin(nodes.subspan(0, kMaxNodesShown), ", ");
  return nodes.size() <= kMaxNodesShown ? shown : absl::StrCat(shown, " and ", nodes.size() - kMaxNodesShown, " more");
}

std::string ValueTable(std::string_view title, const std::vector<ffi::ValueInfo>& values,
                       const relax::CodeScales& scales = {}) {
  std::vector<Row> rows;
  for (const auto& [name, type, in_place] : values) {
    std::string text = ffi::TypeName(type) + (in_place ? ", in place" : "");
    if (const auto found = scales.find(name); found != scales.end())
      absl::StrAppendFormat(&text, ", scale %.9g, zero point %d", found->second.scale, found->second.zero_point);
    rows.push_back({name, text});
  }
  return Table(title, "ll", rows);
}

std::string OutputTable(const std::vector<run::Outline>& outputs) {
  std::vector<Row> rows;
  for (const run::Outline& output : outputs) rows.push_back({output.name, run::ToString(output)});
  return Table("Outputs", "ll", rows);
}

std::string TopTable(const std::vector<run::Score>& scores) {
  std::vector<Row> rows = {{"index", "value"}};
  for (const auto& [index, value] : scores) rows.push_back({absl::StrCat(index), absl::StrCat(value)});
  return Table(absl::StrCat("Top ", scores.size()), "rr", rows);
}

std::string ProfileTable(const std::vector<run::ProfiledCall>& calls) {
  double total = 0;
  for (const run::ProfiledCall& call : calls) total += call.milliseconds;
  std::vector<Row> rows = {{"call", "count", "ms", "%", "GFLOP/s", "GB/s", "kernel", "nodes"}};
  for (const auto& [index, call, count, milliseconds] : calls) {
    const double nanoseconds_each = count > 0 ? milliseconds * 1e6 / count : 0;
    rows.push_back({absl::StrCat(index), absl::StrCat(count), absl::StrFormat("%.4f", milliseconds),
                    absl::StrFormat("%.1f", total > 0 ? 100 * milliseconds / total : 0),
                    InUnitsOf(nanoseconds_each, call.flops), InUnitsOf(nanoseconds_each, call.bytes), call.kernel,
                    Nodes(call.nodes)});
  }
  return Table(absl::StrFormat("Profile, %.4f ms in %s", total, Count(calls.size(), "call")), "rrrrrrll", rows);
}

std::string TimeLine(const run::Timing& timing, int threads) {
  return absl::StrFormat("Time: %.4f ms median on %s (mean %.4f, min %.4f, max %.4f, std %.4f)\n", timing.median,
                         Count(threads, "thread"), timing.mean, timing.min, timing.max, timing.standard_deviation);
}

std::string CallTable(const std::vector<ffi::KernelCall>& calls) {
  std::vector<Row> rows = {{"call", "MFLOP", "KiB", "kernel", "nodes"}};
  for (size_t index = 0; index < calls.size(); ++index) {
    const ffi::KernelCall& call = calls[index];
    rows.push_back(
        {absl::StrCat(index), InUnitsOf(1e6, call.flops), InUnitsOf(1024, call.bytes), call.kernel, Nodes(call.nodes)});
  }
  return Table("Kernels", "rrrll", rows);
}

std::string MemoryTable(const ffi::EntryInfo& entry) {
  std::string arena = entry.arena_expression.empty() ? "unknown" : "up to about " + entry.arena_expression + " bytes";
  if (entry.max_arena_bytes) arena = absl::StrCat("at most ", Size(*entry.max_arena_bytes), "; ", arena);
  if (entry.arena_bytes) arena = Size(*entry.arena_bytes);
  return Table("Memory", "ll", {{"weights", Size(entry.weight_bytes)}, {"arena", arena}});
}

std::string Quoted(const compare::Origin& origin) {
  const std::string node = origin.node.empty() ? "" : absl::StrCat(" of node `", origin.node, "`");
  return Printable(absl::StrCat("`", origin.tensor, "`", node));
}

}  // namespace

std::string ToText(const run::RunReport& report) {
  std::string text = OutputTable(report.outputs);
  if (report.top) text += TopTable(report.top->scores);
  if (report.profile) text += ProfileTable(*report.profile);
  if (report.timing) text += TimeLine(*report.timing, report.threads);
  return text;
}

std::string ToText(const std::vector<run::ProfiledCall>& profile) { return ProfileTable(profile); }

std::string ToText(const run::ArtifactInfo& artifact) {
  const ffi::Metadata& metadata = artifact.metadata;
  std::vector<Row> rows = {{"format", absl::StrCat(ffi::kFormatVersion)},
                           {"size", Size(artifact.file_bytes)},
                           {"target", metadata.target},
                           {"triple", metadata.triple},
                           {"CPU features", absl::StrJoin(metadata.cpu_features, " ")}};
  for (const ffi::Level& level : metadata.higher_levels) {
    rows.push_back({"higher level", level.target});
    rows.push_back({"  CPU features", absl::StrJoin(level.cpu_features, " ")});
    for (const ffi::EntryInfo& entry : level.entries) {
      if (entry.max_arena_bytes)
        rows.push_back({"  arena of " + entry.name, "at most " + Size(*entry.max_arena_bytes)});
    }
  }
  if (metadata.separate_weights) rows.push_back({"separate weights", Size(metadata.separate_weights->bytes)});
  if (artifact.gpu) {
    rows.push_back({"GPU kernels", absl::StrCat(artifact.gpu->kernels.size())});
    rows.push_back({"GPU images", Printable(absl::StrJoin(artifact.GpuImages(), " "))});
  }
  std::string text = Table("Artifact", "ll", rows);
  for (const ffi::EntryInfo& entry : metadata.entries) {
    if (metadata.entries.size() > 1) absl::StrAppend(&text, "\nEntry ", Printable(entry.name), "\n");
    absl::StrAppend(&text, ValueTable("Inputs", entry.inputs), ValueTable("Outputs", entry.outputs), MemoryTable(entry),
                    CallTable(entry.calls));
  }
  return text;
}

std::string ToText(const driver::ModelSummary& model) {
  std::vector<Row> operators;
  operators.reserve(model.operator_counts.size());
  for (const auto& [name, count] : model.operator_counts) operators.push_back({name, absl::StrCat(count)});
  std::vector<Row> unsupported;
  unsupported.reserve(model.unsupported_operators.size());
  for (const std::string& name : model.unsupported_operators) unsupported.push_back({name});
  return absl::StrCat(ValueTable("Inputs", model.inputs, model.scales),
                      ValueTable("Outputs", model.outputs, model.scales), Table("Operators", "lr", operators),
                      Table("Unsupported operators", "l", unsupported),
                      model.import.ok() ? "Import: succeeds\n"
                                        : Table("Import fails", "l", {Row{std::string(model.import.message())}}));
}

std::string ToText(const compare::Report& report) {
  std::vector<Row> rows = {{"tensor", "node", "error", "worst"}};
  double largest = 0;
  for (const auto& [origin, difference, agrees] : report.tensors) {
    largest = std::max(largest, difference.error);
    if (!agrees)
      rows.push_back({origin.tensor, origin.node, absl::StrFormat("%.2g", difference.error), difference.worst});
  }
  const size_t differing = rows.size() - 1;
  std::string text = absl::StrFormat("%d of %s agree; the largest error is %.2g\n", report.tensors.size() - differing,
                                     Count(report.tensors.size(), "tensor"), largest);
  rows.resize(1 + std::min(differing, kMaxDifferencesShown));
  if (differing > 0)
    text += Table(differing > kMaxDifferencesShown ? "First differences" : "Differences", "llrl", rows);
  if (report.nan) {
    absl::StrAppend(
        &text, "First NaN: in ", Quoted(report.nan->origin),
        report.nan->is_expected ? "; the model itself gives it on these inputs\n" : ", where none belongs\n");
  }
  if (report.fault) return absl::StrCat(text, "Verdict: a fault in ", Quoted(report.fault->origin), "\n");
  return absl::StrCat(text, "Verdict: ", differing > 0 ? "rounding drift, which the model amplifies; " : "",
                      "no fault\n");
}

std::string ToText(const compare::Fault& fault) {
  std::string cause = "no part of the graph shows it again, so it may depend on timing; try --threads 1";
  if (fault.pass) cause = absl::StrCat("it first shows after ", *fault.pass);
  if (fault.is_gone_with_strict_math) cause += ", and --strict-math avoids it";
  if (fault.is_in_meaning) cause = "no pass is at fault: the unoptimised build differs from the references too";
  const auto& [error, mean, worst] = fault.difference;
  const bool by_mean = error <= fault.allowed.error;
  return absl::StrFormat("%s is wrong: %s\nThe %s error is %.2g, where rounding explains %.2g; %s.",
                         Quoted(fault.origin), worst, by_mean ? "mean" : "largest", by_mean ? mean : error,
                         by_mean ? fault.allowed.mean : fault.allowed.error, cause);
}

std::string ToText(const quantize::Report& report) {
  const auto percent = [](double error) { return std::isnan(error) ? "-" : absl::StrFormat("%.2f%%", 100 * error); };
  std::vector<Row> layers = {{"own error", "total", "lowest", "highest", "weights", "kind", "layer"}}, outputs;
  for (const auto& [name, kind, weights, low, high, own_error, total_error] : report.layers) {
    layers.push_back({percent(own_error), percent(total_error), absl::StrFormat("%.4g", low),
                      absl::StrFormat("%.4g", high), absl::StrCat(weights), kind, name});
  }
  for (const auto& [name, error] : report.outputs) outputs.push_back({percent(error), name});
  return Table("Layers, on " + Count(report.samples, "sample"), "rrrrrll", layers) +
         Table("Errors of outputs", "rl", outputs);
}

std::string ToText(const tune::TuneReport& report) {
  const auto milliseconds = [](double time) { return absl::StrFormat("%.4f", time); };
  const auto times = [](double ratio) { return absl::StrFormat("%.3fx", ratio); };
  const auto gain = [&](const auto& row) {
    const bool is_measured = row.before_milliseconds != row.after_milliseconds;
    return is_measured ? times(row.before_milliseconds / row.after_milliseconds) : "as earlier";
  };
  std::vector<Row> rows = {{"kernel", "trials", "best alone", "before ms", "after ms", "gain"}};
  for (const tune::KernelReport& kernel : report.kernels) {
    if (kernel.trials() == 0 && !kernel.choice) continue;
    rows.push_back({kernel.name, absl::StrCat(kernel.trials()), kernel.best_alone() ? times(*kernel.best_alone()) : "-",
                    milliseconds(kernel.before_milliseconds), milliseconds(kernel.after_milliseconds),
                    kernel.choice ? gain(kernel) : "-"});
  }
  const auto tuned =
      std::ranges::count_if(report.kernels, [](const auto& kernel) { return kernel.choice.has_value(); });
  rows.push_back({"the whole model", "", "", milliseconds(report.before_milliseconds),
                  milliseconds(report.after_milliseconds), tuned > 0 ? gain(report) : "-"});
  return absl::StrCat(Table("Kernels", "lrrrrr", rows), "After ", Count(report.trials, "new trial"),
                      ", the records choose schedules for ", Count(tuned, "kernel"), " with --target \"", report.target,
                      "\"\n");
}

std::string ToText(const profile::Report& report, int64_t top) {
  const auto figure = [](std::optional<double> number) -> std::string {
    if (number.value_or(0) <= 0) return number ? "0" : "-";
    return absl::StrFormat("%.*f", std::max(3 - static_cast<int>(std::floor(std::log10(*number))), 0), *number);
  };
  std::string text = absl::StrCat(report.operation, " with --target \"", report.target, "\"\n");
  for (const profile::Kernel& kernel : report.kernels) {
    std::vector<Row> rows = {{"rank", "", "ms", "GFLOP/s", "GB/s", "of peak", "speed", "decisions"}};
    for (int64_t rank = 1; const profile::Candidate& it : kernel.candidates) {
      if (rank++ > top && !it.is_winner && !it.is_rules) continue;
      rows.push_back({absl::StrCat(rank - 1), absl::StrCat(it.is_rules ? "rules " : "", it.is_winner ? "winner" : ""),
                      figure(it.milliseconds), figure(it.gflops), figure(it.gbps),
                      it.share_of_peak ? absl::StrFormat("%.0f%%", *it.share_of_peak * 100) : "-",
                      absl::StrFormat("%.3fx", it.speedup), profile::Describe(it.decisions)});
    }
    const std::string title = absl::StrCat(
        kernel.name, ": ", Count(kernel.calls, "call"), " of ", Count(kernel.flops.value_or(0), "operation"), " on ",
        Size(kernel.bytes.value_or(0)), ", with peaks of ", figure(report.peak_gflops), " GFLOP/s and ",
        figure(kernel.peak_gbps), " GB/s; ", Count(std::ssize(kernel.candidates), "right schedule"));
    absl::StrAppend(&text, Table(title, "rlrrrrrl", rows));
    rows.clear();
    for (const driver::TuningRecord& failure : kernel.failures) {
      rows.push_back({failure.verdict == driver::Verdict::kWrong ? "wrong" : "failed",
                      profile::Describe(failure.decisions), failure.error});
    }
    if (!rows.empty()) absl::StrAppend(&text, Table("Left out", "lll", rows));
  }
  const bool has_gain = report.winners_milliseconds != report.rules_milliseconds;
  return absl::StrCat(
      text, "The operation takes ", figure(report.rules_milliseconds), " ms by the rules",
      has_gain ? absl::StrCat(", and ", figure(report.winners_milliseconds), " ms with the winners") : "", "\n");
}

}  // namespace kiln::cli
