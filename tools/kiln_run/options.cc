#include "tools/kiln_run/options.h"

#include <algorithm>
#include <charconv>
#include <string_view>
#include <utility>

namespace kiln::runner {

const char kUsage[] = R"(Runs a compiled model, with nothing but Kiln's runtime.

kiln-run ARTIFACT [OPTIONS]
  -i, --inputs FILE       An .npz as numpy.savez writes it, or the only input as an .npy
  -o, --outputs FILE      The same for the outputs
  --fill-mode zeros|ones  Makes up the inputs that are not given; the default without --inputs is zeros
  --weights FILE          A pack to use instead of the artifact's own
  --entry NAME            The entry to run; the default is the first
  --threads N             The default is one for each available physical core
  --print-time            Times whole inferences, after a warm-up
  --repeat N              How many to time; the default is 10
  --version, --help
)";

namespace {

struct Option {
  std::string_view name;
  std::string Options::* text = nullptr;
  int Options::* count = nullptr;
  bool Options::* flag = nullptr;
  int most = 0;  // Of a count.
};

constexpr Option kOptions[] = {
    {"-i", &Options::inputs},
    {"--inputs", &Options::inputs},
    {"-o", &Options::outputs},
    {"--outputs", &Options::outputs},
    {"--fill-mode", &Options::fill_mode},
    {"--weights", &Options::weights},
    {"--entry", &Options::entry},
    {.name = "--threads", .count = &Options::threads, .most = 4096},
    {.name = "--repeat", .count = &Options::repeat, .most = 10'000'000},
    {.name = "--print-time", .flag = &Options::prints_time},
    {.name = "-h", .flag = &Options::wants_help},
    {.name = "--help", .flag = &Options::wants_help},
    {.name = "--version", .flag = &Options::wants_version},
};

ffi::Error Complaint(std::string text) { return {kKilnUsageError, std::move(text)}; }

ffi::MaybeError Set(const Option& option, std::string_view value, Options& options) {
  if (value.empty()) return Complaint(std::string(option.name) + " needs a value");
  if (option.text != nullptr) {
    options.*option.text = value;
    return std::nullopt;
  }
  int& count = options.*option.count = 0;
  const bool is_number = std::from_chars(value.begin(), value.end(), count).ptr == value.end();
  if (is_number && count > 0 && count <= option.most) return std::nullopt;
  return Complaint(std::string(option.name) + " takes a number from 1 to " + std::to_string(option.most));
}

ffi::MaybeError Check(const Options& options) {
  if (options.wants_help || options.wants_version) return std::nullopt;
  if (options.artifact.empty()) return Complaint("expected an artifact");
  if (!options.fill_mode.empty() && options.fill_mode != "zeros" && options.fill_mode != "ones") {
    return Complaint("--fill-mode takes zeros or ones");
  }
  for (const std::string& path : {options.inputs, options.outputs}) {
    if (!path.empty() && !path.ends_with(".npz") && !path.ends_with(".npy"))
      return Complaint(path + " must end in .npz or .npy");
  }
  return std::nullopt;
}

}  // namespace

ffi::Result<Options> ParseOptions(std::span<char* const> args) {
  Options options;
  for (size_t i = 0; i < args.size(); ++i) {
    const std::string_view arg = args[i];
    const std::string_view name = arg.substr(0, arg.find('='));
    const Option* option = std::ranges::find(kOptions, name, &Option::name);
    if (option == std::end(kOptions)) {
      if (arg.starts_with('-') || !options.artifact.empty())
        return Complaint("unexpected argument " + std::string(arg));
      options.artifact = arg;
    } else if (option->flag != nullptr) {
      options.*option->flag = true;
    } else {
      const std::string_view value = name != arg ? arg.substr(name.size() + 1) : ++i < args.size() ? args[i] : "";
      if (ffi::MaybeError error = Set(*option, value, options)) return *error;
    }
  }
  if (ffi::MaybeError error = Check(options)) return *error;
  return options;
}

}  // namespace kiln::runner
