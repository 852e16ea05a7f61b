#include "relax/frontend/llm/config.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <sstream>

#include "ir/node/status.h"
#include "nlohmann/json.hpp"

namespace kiln::relax::llm {
namespace {

using Json = nlohmann::json;

constexpr uint64_t kLargestSetting = 1 << 28;  // So that a product of two cannot overflow.

bool IsCount(const Json& value) { return value.is_number_unsigned() && value.get<uint64_t>() <= kLargestSetting; }

}  // namespace

absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) return Error("cannot read ", path.string(), ": ", std::strerror(errno));
  return (std::ostringstream() << stream.rdbuf()).str();
}

struct Config::File {
  std::string path;
  Json root;
  absl::Status status = absl::OkStatus();
};

absl::StatusOr<Config> Config::Read(const std::filesystem::path& path) {
  KILN_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  Config config;
  config.file_ = std::make_shared<File>(File{path, Json::parse(text, nullptr, /*allow_exceptions=*/false)});
  config.object_ = &config.file_->root;
  if (!config.object_->is_object()) return Error(path.string(), " is not a valid JSON object");
  return config;
}

const Json* Config::Find(std::string_view key) const {
  if (object_ == nullptr) return nullptr;
  const auto found = object_->find(key);
  return found == object_->end() || found->is_null() || (found->is_object() && found->empty()) ? nullptr : &*found;
}

bool Config::IsNull(std::string_view key) const { return object_ != nullptr && object_->contains(key) && !Has(key); }

const Json* Config::Expect(std::string_view key, std::string_view what, bool (*holds)(const Json&)) const {
  const Json* value = Find(key);
  if (value != nullptr && holds(*value)) return value;
  Fail(value == nullptr ? Error("`", key, "` is missing") : Error("`", key, "` must be ", what));
  return nullptr;
}

int64_t Config::Size(std::string_view key) const {
  const Json* value =
      Expect(key, "a whole number from 1 to 2^28", [](const Json& it) { return IsCount(it) && it > 0; });
  return value != nullptr ? value->get<int64_t>() : 1;
}

int64_t Config::Count(std::string_view key, int64_t fallback) const {
  const Json* value = Has(key) ? Expect(key, "a whole number from 0 to 2^28", IsCount) : nullptr;
  return value != nullptr ? value->get<int64_t>() : fallback;
}

double Config::Number(std::string_view key) const {
  const Json* value = Expect(key, "a positive number", [](const Json& it) { return it.is_number() && it > 0; });
  return value != nullptr ? value->get<double>() : 1;
}

bool Config::Flag(std::string_view key, bool fallback) const {
  const Json* value = Has(key) ? Expect(key, "true or false", [](const Json& it) { return it.is_boolean(); }) : nullptr;
  return value != nullptr ? value->get<bool>() : fallback;
}

std::string Config::Text(std::string_view key, std::string_view fallback) const {
  const Json* value = Has(key) ? Expect(key, "a string", [](const Json& it) { return it.is_string(); }) : nullptr;
  return value != nullptr ? value->get<std::string>() : std::string(fallback);
}

std::vector<std::string> Config::Texts(std::string_view key) const {
  const auto has_strings = [](const Json& it) { return it.is_array() && std::ranges::all_of(it, &Json::is_string); };
  const Json* value = Has(key) ? Expect(key, "a list of strings", has_strings) : nullptr;
  return value != nullptr ? value->get<std::vector<std::string>>() : std::vector<std::string>();
}

Config Config::Section(std::string_view key) const {
  Config section = *this;
  section.object_ = Has(key) ? Expect(key, "an object", [](const Json& it) { return it.is_object(); }) : nullptr;
  return section;
}

void Config::Fail(const absl::Status& error) const { file_->status.Update(WithContext(error, file_->path)); }

const absl::Status& Config::status() const { return file_->status; }

}  // namespace kiln::relax::llm
