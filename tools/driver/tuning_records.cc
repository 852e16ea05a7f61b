#include "tools/driver/tuning_records.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "ir/node/status.h"
#include "nlohmann/json.hpp"
#include "runtime/os/mapped_file.h"

namespace kiln::driver {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kVersion = 1;
constexpr char kVersionKey[] = "kiln_tuning";
constexpr std::string_view kStart = R"({"kiln_tuning":)";
constexpr size_t kMostLineBytes = size_t{1} << 20;
constexpr auto kVerdicts = std::to_array<std::string_view>({"measured", "wrong", "failed", "chosen"});

// Deeper values, which no record has, would take recursion to copy or free.
bool IsShallow(int depth, Json::parse_event_t /*event*/, Json& /*value*/) { return depth < 8; }

}  // namespace

std::string ToLine(const TuningRecord& record) {
  Json json = {{kVersionKey, kVersion},         {"verdict", kVerdicts[static_cast<size_t>(record.verdict)]},
               {"name", record.name},           {"kernel", record.kernel},
               {"target", record.target},       {"sizes", record.sizes},
               {"decisions", record.decisions}, {"schedule", record.schedule},
               {"ms", record.milliseconds},     {"rules_ms", record.rules_milliseconds},
               {"time", record.time},           {"compiler", record.compiler}};
  if (!record.error.empty()) json["error"] = record.error;
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

absl::StatusOr<TuningRecord> ParseRecord(std::string_view line) {
  if (line.size() > kMostLineBytes) return Error("it is too long to be a record");
  try {
    const Json json = Json::parse(line, IsShallow);
    if (json.at(kVersionKey) != kVersion) return Error("its version needs a newer Kiln");
    const auto* verdict = std::ranges::find(kVerdicts, json.at("verdict").get<std::string>());
    if (verdict == kVerdicts.end()) return Error("its verdict is unknown");
    return TuningRecord{static_cast<Verdict>(verdict - kVerdicts.begin()),
                        json.at("kernel"),
                        json.at("target"),
                        json.at("sizes").get<std::vector<int64_t>>(),
                        json.at("decisions").get<tir::DecisionValues>(),
                        json.at("schedule"),
                        json.at("ms"),
                        json.at("rules_ms"),
                        json.at("time"),
                        json.value("name", ""),
                        json.value("error", ""),
                        json.at("compiler")};
  } catch (const Json::exception&) {
    return Error("it is not a whole record");
  }
}

absl::StatusOr<std::vector<TuningRecord>> ReadRecords(const std::string& path, std::vector<std::string>& warnings) {
  const ffi::Result<runtime::MappedFile> file = runtime::MappedFile::Open(path);
  if (!file.ok()) return Error("cannot read ", path, ": ", file.error().message);
  std::vector<TuningRecord> records;
  std::string first_complaint;
  int64_t number = 0, skipped = 0;
  for (const std::string_view line : absl::StrSplit(file->bytes(), '\n')) {
    ++number;
    for (std::string_view rest = absl::StripAsciiWhitespace(line); !rest.empty();) {
      // A file may lack its last newline, or more, when another is put after it.
      const std::string_view piece = rest.substr(0, rest.find(kStart, 1));
      rest.remove_prefix(piece.size());
      absl::StatusOr<TuningRecord> record = ParseRecord(piece);
      if (record.ok()) {
        records.push_back(*std::move(record));
      } else if (skipped++ == 0) {
        first_complaint = absl::StrCat(path, ":", number, " is skipped: ", record.status().message());
      }
    }
  }
  if (skipped == 0) return records;
  const std::string_view first_line = file->bytes().substr(0, file->bytes().find('\n'));
  if (records.empty() && !first_line.starts_with(kStart) && (first_line.empty() || !kStart.starts_with(first_line))) {
    return Error(path, " holds no tuning records of Kiln's");
  }
  warnings.push_back(skipped == 1 ? first_complaint : absl::StrCat(first_complaint, "; so are ", skipped - 1, " more"));
  return records;
}

absl::Status AppendRecords(const std::string& path, const std::vector<TuningRecord>& records) {
  const auto failure = [&] { return Error("cannot write ", path, ": ", std::strerror(errno)); };
  const int file = open(path.c_str(), O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
  if (file < 0) return failure();
  const absl::Cleanup close_file = [file] { close(file); };
  flock(file, LOCK_EX);
  char last = '\n';
  if (const off_t size = lseek(file, 0, SEEK_END); size > 0 && pread(file, &last, 1, size - 1) != 1) return failure();
  std::string text = last == '\n' ? "" : "\n";
  for (const TuningRecord& record : records) absl::StrAppend(&text, ToLine(record), "\n");
  return runtime::WriteAll(file, text) ? absl::OkStatus() : failure();
}

}  // namespace kiln::driver
