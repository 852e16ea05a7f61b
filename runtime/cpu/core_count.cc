#include "runtime/cpu/core_count.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/os/os.h"

namespace kiln::runtime {
namespace {

constexpr int64_t kNoLimit = INT32_MAX;

// Empty if the file cannot be read.
std::string ReadText(const std::string& path) {
  std::string text;
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return text;
  std::array<char, 4096> chunk;
  for (ssize_t size = 0; (size = read(file, chunk.data(), chunk.size())) > 0;) text.append(chunk.data(), size);
  close(file);
  return text;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

bool ListsCpuController(std::string_view list) {
  return std::ranges::count(Split(list, ','), std::string_view("cpu")) > 0;
}

std::optional<int64_t> LeadingNumber(std::string_view text) {
  int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc()) return std::nullopt;
  return number;
}

int64_t PhysicalCoreCount(std::span<const int> cpus, const std::string& root) {
  std::vector<char> seen;  // Indexed by the first CPU of a core. Bits would take a kilobyte more code.
  for (const int cpu : cpus) {
    const std::string path = root + "/sys/devices/system/cpu/cpu" + std::to_string(cpu) + "/topology/";
    const size_t first =
        std::clamp<int64_t>(LeadingNumber(ReadText(path + "thread_siblings_list")).value_or(cpu), 0, cpu);
    if (first >= seen.size()) seen.resize(first + 1);
    seen[first] = 1;
  }
  return std::ranges::count(seen, 1);
}

// The quota of one group, in whole CPUs. Version 2 writes "max" for none, and version 1 writes -1.
int64_t GroupQuota(const std::string& folder, bool version2) {
  const std::string text = version2
                               ? ReadText(folder + "/cpu.max")
                               : ReadText(folder + "/cpu.cfs_quota_us") + " " + ReadText(folder + "/cpu.cfs_period_us");
  const std::vector<std::string_view> fields = Split(text, ' ');
  const int64_t quota = LeadingNumber(fields.front()).value_or(0);
  const int64_t period = LeadingNumber(fields.back()).value_or(0);
  return quota > 0 && period > 0 ? quota / period : kNoLimit;
}

// Finds this process's group among lines of the form "id:controllers:path".
std::string_view OwnGroup(std::string_view groups, bool version2) {
  for (const std::string_view line : Split(groups, '\n')) {
    const std::vector<std::string_view> fields = Split(line, ':');
    if (fields.size() >= 3 && (version2 ? fields[1].empty() : ListsCpuController(fields[1]))) {
      return line.substr(fields[0].size() + fields[1].size() + 2);
    }
  }
  return {};
}

// The tightest quota on this process's group and on those above it.
int64_t CpuQuota(const std::string& root) {
  const std::string groups = ReadText(root + "/proc/self/cgroup");
  const std::string mounts = ReadText(root + "/proc/self/mountinfo");
  int64_t quota = kNoLimit;
  for (const std::string_view mount : Split(mounts, '\n')) {
    // id parent device mounted-group mount-point options [tags...] - type source controllers
    const std::vector<std::string_view> fields = Split(mount, ' ');
    if (fields.size() < 10) continue;
    const std::string_view type = fields[fields.size() - 3];
    const bool version2 = type == "cgroup2";
    if (!version2 && !(type == "cgroup" && ListsCpuController(fields.back()))) continue;

    std::string_view group = OwnGroup(groups, version2);
    if (group.starts_with(fields[3])) group.remove_prefix(fields[3].size());
    std::string folder = root + std::string(fields[4]);
    quota = std::min(quota, GroupQuota(folder, version2));
    for (const std::string_view step : Split(group, '/')) {
      folder.append("/").append(step);
      quota = std::min(quota, GroupQuota(folder, version2));
    }
  }
  return quota;
}

}  // namespace

int32_t AllowedCpuCount() { return static_cast<int32_t>(os::AllowedCpus().size()); }

int32_t DefaultThreadCount() { return DefaultThreadCount(os::AllowedCpus(), ""); }

int32_t DefaultThreadCount(std::span<const int> allowed_cpus, const std::string& root) {
  return static_cast<int32_t>(std::max<int64_t>(1, std::min(PhysicalCoreCount(allowed_cpus, root), CpuQuota(root))));
}

}  // namespace kiln::runtime
