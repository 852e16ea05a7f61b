// The only file that includes CLI11, which is slow to compile.
#include "tools/kiln/arguments.h"

#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "relax/frontend/import_options.h"
#include "rpc/client/destination.h"
#include "tools/kiln/completion.h"
#include "tools/kiln/version.h"
#include "tools/profile/operation.h"

// It runs once, and optimising it would take longer than compiling any other file.
#pragma clang optimize off
#include "CLI/CLI.hpp"

namespace kiln::cli {
namespace {

constexpr int kMaxThreads = 4096;
constexpr int kMaxCount = 100'000'000;

CLI::Option* AddList(CLI::App& app, const std::string& name, std::vector<std::string>& list, const std::string& help) {
  return app.add_option(name, list, help)->delimiter(',')->allow_extra_args(false)->option_text("LIST");
}

CLI::Option* AddCount(CLI::App& app, const std::string& name, int& count, const std::string& help,
                      int max = kMaxCount) {
  return app.add_option(name, count, help)->check(CLI::Range(1, max).description(""))->type_name("N");
}

// The importer splits these lists, since it alone knows whether a comma is part of a name.
void AddNames(CLI::App& app, const std::string& name, std::vector<std::string>& names, const std::string& help) {
  const auto add = [&names](const std::string& list) { names.push_back(list); };
  app.add_option_function<std::string>(name, add, help)->trigger_on_parse()->type_name("NAMES");
}

void AddCustomOps(CLI::App& app, std::vector<std::string>& custom_ops) {
  app.add_option("--custom-op", custom_ops, "Take an operator from a script; may be repeated")
      ->allow_extra_args(false)
      ->option_text("DOMAIN::NAME=SCRIPT");
}

void AddImportOptions(CLI::App& app, relax::ImportOptions& options) {
  app.add_option("--input-shapes", options.input_shapes, R"(Such as "a:[1,3,224,224] b:[n:1..64,128]")");
  AddNames(app, "--output-names", options.output_names, "Cut the graph: these tensors become the only outputs");
  AddNames(app, "--tap", options.taps, "Add these tensors to the outputs; * stands for any text");
  AddCustomOps(app, options.custom_ops);
}

void AddLanguageOptions(CLI::App& app, relax::LanguageOptions& options) {
  app.add_option("--quantize", options.quantize, "Store a language model's weights in groups of integers")
      ->option_text("int8|int4");
  app.add_option("--group-size", options.group_size, "How many of those share a scale; the default is 32")
      ->type_name("N");
  app.add_option("--cache-type", options.cache_type,
                 "Of its keys and values; the default is float32, or float16 if quantised")
      ->option_text("float32|float16|bfloat16");
  app.add_option("--shard", options.shard, "Compile only the part that one of several processes runs")
      ->type_name("RANK/COUNT");
}

// The options that decide what code is generated, which all commands but `inspect` share.
std::vector<CLI::Option*> AddCodeOptions(CLI::App& app, driver::CompileOptions& options) {
  return {
      app.add_option(
          "--target", options.target,
          R"(Such as x86-64-v3,x86-64-v4, aarch64, "llvm -mcpu=znver4", cuda, metal or c; the default, llvm, is this CPU)"),
      app.add_flag("--strict-math", options.strict_math, "Forgo the algebraic rewrites that change rounding"),
      app.add_flag("--mixed-precision{float16}", options.mixed_precision,
                   "Multiply in float16, or =bfloat16, and add in float32"),
  };
}

void AddTuningRecords(CLI::App& app, driver::CompileOptions& options) {
  app.add_option("--tuning-records", options.tuning_records, "Take the schedules that `kiln tune` has chosen")
      ->type_name("FILE");
}

// The options that watch or skip passes, which `compile` and `opt` share.
void AddInstruments(CLI::App& app, driver::CompileOptions& options) {
  AddList(app, "--print-ir-before", options.print_ir_before, "Print the module before these passes");
  AddList(app, "--print-ir-after", options.print_ir_after, "Print the module after these passes");
  AddList(app, "--disabled-pass", options.disabled_passes, "Skip these passes");
  app.add_flag("--print-pass-times", options.print_pass_times, "Print how long each pass takes");
}

void AddCompile(CLI::App& parent, CompileCommand& command, Command& chosen) {
  CLI::App& app = *parent.add_subcommand("compile", "Compile a model to a library");
  driver::CompileOptions& options = command.options;
  app.add_option("MODEL", command.model, "An ONNX or TFLite file, a script (.py), or the folder of a language model")
      ->required()
      ->type_name("");
  app.add_option("-o,--output", command.output,
                 "A shared library, an .a, a .tar or a .c; the default has the model's name")
      ->type_name("PATH");
  app.add_option("-f,--format", options.format, "The kind of output, if its suffix is not to decide")
      ->check(CLI::IsMember({"so", "dylib", "wasm", "a", "tar", "c", "mlf"}))
      ->option_text("so|dylib|wasm|a|tar|c|mlf");
  app.add_flag("--separate-weights", options.separate_weights,
               "Write the weights to a .weights file, which can be replaced");
  app.add_option("--name", options.name,
                 "An .a defines kiln_model_NAME, and a .c NAME_run; the default follows the output")
      ->type_name("NAME");
  app.add_option("--max-ram", options.max_ram, "Refuse a model for bare metal that needs more, such as 64K")
      ->type_name("BYTES");
  AddImportOptions(app, options.import);
  AddLanguageOptions(app, options.import.language);
  AddCodeOptions(app, options);
  AddTuningRecords(app, options);
  AddList(app, "--dump-code", options.dump_code, "Write any of relax, tir, ll, asm and source beside the output");
  AddInstruments(app, options);
  app.add_flag("--print-progress", options.print_progress, "Print a line as each stage starts");
  app.callback([&] { chosen = command; });
}

void AddInputOptions(CLI::App& app, run::InputOptions& options) {
  app.add_option("-i,--inputs", options.path, "An .npz, an .npy, or a folder of input_N.pb")->type_name("PATH");
  const std::map<std::string, run::FillMode> modes = {
      {"zeros", run::FillMode::kZeros}, {"ones", run::FillMode::kOnes}, {"random", run::FillMode::kRandom}};
  const auto choose = [&options, modes](const std::string& name) { options.fill_mode = modes.at(name); };
  app.add_option_function<std::string>("--fill-mode", choose, "How to make up the inputs that are not given")
      ->check(CLI::IsMember(modes))
      ->option_text("zeros|ones|random");
}

// It implies a target, unless --target, which is declared later, gives one.
void AddDevice(CLI::App& app, run::Device& device, driver::CompileOptions& options, const std::string& others = "") {
  options.runs_here = true;
  const auto choose = [&device, &options](const std::string& text) {
    const absl::StatusOr<run::Device> parsed = run::Device::Parse(text);
    if (!parsed.ok()) throw CLI::ValidationError("--device", std::string(parsed.status().message()));
    device = *parsed;
    options.target = device.UsualTarget();
  };
  app.add_option_function<std::string>("--device", choose, "Where to run, as in cuda:1; the default follows the target")
      ->option_text("cpu|cuda|metal|opencl|rocm|vulkan|emulator" + others);
}

void AddRemote(CLI::App& app, rpc::Destination& remote) {
  const auto filled = [](const std::string& text) { return text.empty() ? "it needs a value" : ""; };
  CLI::Option* address = app.add_option("--rpc", remote.address, "Run where `kiln-rpc serve` listens");
  CLI::Option* command = app.add_option_function<std::string>(
      "--rpc-command", [&remote](const std::string& text) { remote.command = {"/bin/sh", "-c", text}; },
      R"(Or through a shell command, as in "ssh board kiln-rpc serve --stdio")");
  CLI::Option* tracker = app.add_option("--rpc-tracker", remote.tracker, "Or on a device that this tracker lends");
  address->check(filled)->excludes(command, tracker)->option_text("HOST:PORT");
  command->check(filled)->excludes(tracker)->option_text("COMMAND");
  tracker->check(filled)->option_text("HOST:PORT");
  app.add_option("--rpc-key", remote.key, "Which of the tracker's devices")->option_text("NAME");
  app.add_option("--rpc-secret-file", remote.secret_file, "The default is KILN_RPC_SECRET_FILE")->option_text("FILE");
  app.add_option("--rpc-wait", remote.wait_seconds, "How long to wait behind other clients; by default, for ever")
      ->option_text("SECONDS");
}

void AddRun(CLI::App& parent, RunCommand& command, Command& chosen) {
  CLI::App& app = *parent.add_subcommand("run", "Run an artifact, or compile a model and run it");
  run::RunOptions& options = command.options;
  app.add_option("FILE", command.file, "An artifact or a model")->required()->type_name("");
  AddInputOptions(app, options.inputs);
  app.add_option("-o,--outputs", options.outputs, "An .npz, an .npy, or a folder for output_N.pb")->type_name("PATH");
  app.add_option("--entry", command.entry, "The entry to run; the default is the first")->type_name("NAME");
  app.add_option("--weights", command.weights, "A pack to use instead of the artifact's own")->type_name("PATH");
  AddDevice(app, command.device, command.compile_options, "|interpreter");
  AddRemote(app, command.remote);
  app.add_option("--rpc-serial", command.remote.serial, "Or on a board whose firmware holds the model")
      ->check([](const std::string& text) { return text.empty() ? "it needs a value" : ""; })
      ->excludes("--rpc", "--rpc-command", "--rpc-tracker", "--rpc-wait", "--device", "--weights", "--entry")
      ->option_text("DEVICE[:BAUD]");
  AddCount(app, "--threads", command.threads, "The default is one for each available physical core", kMaxThreads);
  AddCount(app, "--print-top", options.top, "Print the N largest values of the first output");
  app.add_flag("--print-time", options.time, "Time whole inferences, after a warm-up");
  app.add_flag("--profile", options.profile, "Time each kernel call");
  app.add_option("--trace", options.trace, "Write the kernel calls of one run, for Perfetto")->type_name("FILE.json");
  const CLI::Option* repeat =
      AddCount(app, "--repeat", options.repeat, "How many samples to time")->capture_default_str();
  const CLI::Option* number = AddCount(app, "--number", options.number, "Runs in each sample")->capture_default_str();
  app.add_flag("--json", command.json, "Print one JSON object");
  AddImportOptions(app, command.compile_options.import);
  const std::vector<CLI::Option*> code_options = AddCodeOptions(app, command.compile_options);
  AddTuningRecords(app, command.compile_options);
  app.callback([&, repeat, number, code_options] {
    if ((*repeat || *number) && !options.time && !options.profile) {
      throw CLI::ValidationError("--repeat and --number need --print-time or --profile");
    }
    for (const CLI::Option* option : code_options) command.has_code_options |= !option->empty();
    command.has_target = app.count("--target") > 0;
    chosen = command;
  });
}

// The options that `tune` and `profile` share.
void AddSearchOptions(CLI::App& app, tune::TuneOptions& options, bool& prints_progress, bool& json) {
  app.add_option("--trials", options.trials, "The most schedules to try")
      ->check(CLI::Range(0, kMaxCount).description(""))
      ->type_name("N");
  app.add_option("--timeout", options.timeout_seconds, "For measuring one schedule")
      ->capture_default_str()
      ->type_name("SECONDS");
  app.add_option("--seed", options.seed, "For the search")->type_name("N");
  AddDevice(app, options.bench.device, options.compile);
  AddRemote(app, options.bench.remote);
  AddCodeOptions(app, options.compile);
  app.add_flag("--print-progress", prints_progress, "Print a line as each round starts");
  app.add_flag("--json", json, "Print one JSON object");
}

void AddTune(CLI::App& parent, TuneCommand& command, Command& chosen) {
  CLI::App& app = *parent.add_subcommand("tune", "Search for faster schedules of a model's kernels");
  tune::TuneOptions& options = command.options;
  app.add_option("MODEL", command.model, "An ONNX or TFLite file, or a script (.py)")->required()->type_name("");
  app.add_option("-o,--output", options.records, "The records to resume from and add to")
      ->required()
      ->type_name("FILE");
  app.add_option("--time-budget", options.seconds, "The default is 300, unless --trials is given")
      ->type_name("SECONDS");
  AddSearchOptions(app, options, command.prints_progress, command.json);
  app.add_flag("--from-scratch", options.from_scratch, "Keep the rules' own decisions from the search");
  app.add_flag("--search-only", options.only_searches, "Leave the choice among the trials to a later run");
  AddInputOptions(app, options.inputs);
  app.add_option("--entry", options.entry, "The entry to tune; the default is the first")->type_name("NAME");
  AddImportOptions(app, options.compile.import);
  app.callback([&] {
    options.has_target = app.count("--target") > 0;
    chosen = command;
  });
}

void AddProfile(CLI::App& parent, ProfileCommand& command, Command& chosen) {
  CLI::App& app = *parent.add_subcommand("profile", "Verify and rank the schedules of one operation");
  profile::ProfileOptions& options = command.options;
  app.add_option("OPERATION", command.operation, "One of those below")
      ->required()
      ->option_text(absl::StrJoin(profile::OperationNames(), "|"));
  app.add_option("SETTINGS", command.settings, "Such as m=512 n=512 k=64")->option_text("NAME=VALUE ...");
  app.add_option("-o,--output", options.tuning.records, "Add the trials and the winner to these tuning records")
      ->type_name("FILE");
  app.add_option("--save-script", options.script, "Write the operation as a script")->type_name("FILE.py");
  AddList(app, "--only", command.pins, "Try only schedules with these decisions, such as splits=4 or streams=1");
  AddCount(app, "--top", command.top, "How many schedules of each kernel the table shows")->capture_default_str();
  app.add_option("--time-budget", options.tuning.seconds, "Without this or --trials, it tries 100 schedules")
      ->type_name("SECONDS");
  AddSearchOptions(app, options.tuning, command.prints_progress, command.json);
  app.add_flag("--skip-reference", options.skips_reference,
               "Trust the rules' own schedule, and compare the others with it");
  app.add_option("--peak-gflops", options.peak_gflops, "In place of the measured peak")->type_name("X");
  app.add_option("--peak-gbps", options.peak_gbps, "Likewise")->type_name("X");
  const auto formatter = std::make_shared<CLI::Formatter>();
  formatter->enable_footer_formatting(false);
  app.formatter(formatter);
  app.footer(profile::DescribeOperations());
  app.callback([&] {
    options.tuning.has_target = app.count("--target") > 0;
    chosen = command;
  });
}

void AddInspect(CLI::App& parent, InspectCommand& command, Command& chosen) {
  CLI::App& app = *parent.add_subcommand("inspect", "Describe an artifact or a model");
  app.add_option("FILE", command.file, "An artifact or a model")->required()->type_name("");
  AddImportOptions(app, command.import);
  app.add_flag("--json", command.json, "Print one JSON object");
  app.callback([&] { chosen = command; });
}

void AddPackWeights(CLI::App& parent, PackWeightsCommand& command, Command& chosen) {
  CLI::App& app =
      *parent.add_subcommand("pack-weights", "Pack a model's weights for an artifact that is already compiled");
  app.add_option("ARTIFACT", command.artifact, "One with separate weights")->required()->type_name("");
  app.add_option("MODEL", command.model, "The same graph with other weights")->required()->type_name("");
  app.add_option("-o,--output", command.output, "A .weights file")->required()->type_name("PATH");
  AddCustomOps(app, command.custom_ops);
  app.callback([&] { chosen = command; });
}

void AddCompare(CLI::App& parent, CompareCommand& command, Command& chosen) {
  CLI::App& app = *parent.add_subcommand("compare", "Find the first node whose value is off, and the pass responsible");
  compare::CompareOptions& options = command.options;
  app.add_option("MODEL", command.model, "An ONNX or TFLite file, or a script (.py)")->required()->type_name("");
  AddInputOptions(app, options.inputs);
  app.add_option("--references", options.references, "Expected values; the default is the unoptimised build")
      ->type_name("PATH");
  app.add_option("--tolerance", options.tolerance, "The relative error of floats that counts as agreement")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("X");
  AddDevice(app, options.device, options.compile);
  AddCount(app, "--threads", options.threads, "The default is one for each available physical core", kMaxThreads);
  app.add_flag("--json", command.json, "Print one JSON object");
  AddImportOptions(app, options.compile.import);
  AddCodeOptions(app, options.compile);
  AddList(app, "--disabled-pass", options.compile.disabled_passes, "Skip these passes");
  app.callback([&] { chosen = command; });
}

void AddQuantize(CLI::App& parent, QuantizeCommand& command, Command& chosen) {
  CLI::App& app = *parent.add_subcommand("quantize", "Calibrate a float model on samples, and give its layers 8 bits");
  quantize::QuantizeOptions& options = command.options;
  app.add_option("MODEL", command.model, "An ONNX or TFLite file, or a script (.py)")->required()->type_name("");
  app.add_option("-i,--inputs", options.samples, "Files or folders of samples, as for run")
      ->required()
      ->type_name("PATH");
  app.add_option("-o,--output", options.output, "The quantised model, as a script")->required()->type_name("FILE.py");
  AddNames(app, "--skip", options.skipped, "Leave these layers in floats; * stands for any text");
  app.add_flag("--json", command.json, "Print one JSON object");
  AddImportOptions(app, options.import);
  app.callback([&] { chosen = command; });
}

void AddOpt(CLI::App& parent, OptCommand& command, Command& chosen) {
  CLI::App& app = *parent.add_subcommand("opt", "Run passes or a schedule trace on a script, and print the result");
  driver::OptOptions& options = command.options;
  app.add_option("SCRIPT", command.script, "A script, or an ONNX file to see as one")->type_name("");
  AddList(app, "--passes", options.passes, "Passes and stages to run, in this order");
  CLI::Option* trace = app.add_option("--trace", options.trace_path, "A schedule trace to replay")->type_name("PATH");
  app.add_option("--record-trace", options.record_path, "Write the trace as it ran")->needs(trace)->type_name("PATH");
  app.add_option("--seed", options.seed, "For the trace's sampling steps")->needs(trace)->type_name("N");
  CLI::Option* output = app.add_option("-o,--output", command.output, "The default is stdout")->type_name("PATH");
  app.add_flag("--list-passes", command.list_passes, "Print the stages and their passes")->excludes(output);
  app.add_option("--input-shapes", options.compile.import.input_shapes, "For an ONNX file, as for compile");
  AddCustomOps(app, options.compile.import.custom_ops);
  AddCodeOptions(app, options.compile);
  AddInstruments(app, options.compile);
  app.callback([&] { chosen = command; });
}

Syntax SyntaxOf(const CLI::App& app) {
  Syntax syntax = {app.get_name(), app.get_description()};
  for (const CLI::Option* option : app.get_options()) {
    Syntax::Option described = {.help = option->get_description(), .takes_value = option->get_items_expected_max() > 0};
    for (const std::string& name : option->get_snames()) described.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) described.names.push_back("--" + name);
    if (option->get_option_text().find('|') != std::string::npos)
      described.choices = CLI::detail::split(option->get_option_text(), '|');
    (option->get_positional() ? syntax.operands : syntax.options).push_back(described);
  }
  for (const CLI::App* command : app.get_subcommands({})) syntax.commands.push_back(SyntaxOf(*command));
  return syntax;
}

}  // namespace

int ReportWrongUsage(std::string_view complaint) {
  std::cerr << "error: " << complaint << "\nRun with --help for usage.\n";
  return kExitWrongUsage;
}

std::variant<Command, int> ParseArguments(int argc, char** argv) {
  CLI::App app("Kiln compiles deep-learning models to native code, and runs them.", "kiln");
  app.set_version_flag("--version", VersionText);
  app.require_subcommand(0, 1);
  Command chosen;
  CompileCommand compile;
  RunCommand run;
  InspectCommand inspect;
  PackWeightsCommand pack_weights;
  CompareCommand compare;
  QuantizeCommand quantize;
  OptCommand opt;
  TuneCommand tune;
  ProfileCommand profile;
  AddCompile(app, compile, chosen);
  AddRun(app, run, chosen);
  AddInspect(app, inspect, chosen);
  AddPackWeights(app, pack_weights, chosen);
  AddCompare(app, compare, chosen);
  AddQuantize(app, quantize, chosen);
  AddOpt(app, opt, chosen);
  AddTune(app, tune, chosen);
  AddProfile(app, profile, chosen);
  // Only for help and completion: main hands these over unparsed.
  app.add_subcommand("tvmc", "Take a command line of TVM's tvmc")
      ->add_option("COMMAND")
      ->option_text("compile|run|tune");
  std::string shell;
  app.add_subcommand("completion", "Print a script that completes kiln's commands in a shell")
      ->add_option("SHELL", shell, "bash, zsh or fish")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}))
      ->option_text("bash|zsh|fish");
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty())
      throw CLI::ValidationError(
          "expected a command: compile, run, inspect, pack-weights, compare, quantize, opt, tune, profile, tvmc or "
          "completion");
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return ReportWrongUsage(error.what());
  }
  if (shell.empty()) return chosen;
  return std::cout << CompletionScript(shell, SyntaxOf(app)) << std::flush ? kExitSuccess : kExitFailure;
}

}  // namespace kiln::cli
