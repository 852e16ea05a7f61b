// The only file that includes CLI11, which is slow to compile.
#include "tools/kiln/arguments.h"

#include <iostream>
#include <map>
#include <string>
#include <vector>

#include "ffi/metadata.h"
#include "relax/frontend/import_options.h"
#include "runtime/kiln_runtime.h"

// It runs once, and optimising it would take longer than compiling any other file.
#pragma clang optimize off
#include "CLI/CLI.hpp"

namespace kiln::cli {
namespace {

constexpr int kMaxThreads = 4096;
constexpr int kMaxCount = 100'000'000;

std::string VersionLine() {
  return "kiln " + std::to_string(KILN_VERSION / 10000) + "." + std::to_string(KILN_VERSION / 100 % 100) + "." +
         std::to_string(KILN_VERSION % 100) + " (artifact format " + std::to_string(ffi::kFormatVersion) + ")";
}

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

// The options that decide what code is generated, which all commands but `inspect` share.
std::vector<CLI::Option*> AddCodeOptions(CLI::App& app, driver::CompileOptions& options) {
  return {
      app.add_option("--target", options.target, R"(Such as "llvm -mcpu=haswell"; the default, llvm, is this CPU)"),
      app.add_flag("--strict-math", options.strict_math, "Forgo the algebraic rewrites that change rounding"),
  };
}

// The options that watch or skip passes, which `compile` and `opt` share.
void AddInstruments(CLI::App& app, driver::CompileOptions& options) {
  AddList(app, "--print-ir-before", options.print_ir_before, "Print the module before these passes");
  AddList(app, "--print-ir-after", options.print_ir_after, "Print the module after these passes");
  AddList(app, "--disabled-pass", options.disabled_passes, "Skip these passes");
  app.add_flag("--print-pass-times", options.print_pass_times, "Print how long each pass takes");
}

void AddCompile(CLI::App& parent, CompileCommand& command, Command& chosen) {
  CLI::App& app = *parent.add_subcommand("compile", "Compile a model to a shared library");
  driver::CompileOptions& options = command.options;
  app.add_option("MODEL", command.model, "An ONNX file or a script (.py)")->required()->type_name("");
  app.add_option("-o,--output", command.output, "A .so file; the default has the model's name")->type_name("PATH");
  AddImportOptions(app, options.import);
  AddCodeOptions(app, options);
  AddList(app, "--dump-code", options.dump_code, "Write any of relax, tir, ll, asm and source beside the output");
  AddInstruments(app, options);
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

void AddRun(CLI::App& parent, RunCommand& command, Command& chosen) {
  CLI::App& app = *parent.add_subcommand("run", "Run an artifact, or compile a model and run it");
  run::RunOptions& options = command.options;
  app.add_option("FILE", command.file, "An artifact or a model")->required()->type_name("");
  AddInputOptions(app, options.inputs);
  app.add_option("-o,--outputs", options.outputs, "An .npz, an .npy, or a folder for output_N.pb")->type_name("PATH");
  app.add_option("--entry", command.entry, "The entry to run; the default is the first")->type_name("NAME");
  app.add_option("--device", command.device, "Where to run; the interpreter is slow, and checks every access")
      ->check(CLI::IsMember({"cpu", "cpu:0", "interpreter"}))
      ->option_text("cpu|interpreter");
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
  app.callback([&, repeat, number, code_options] {
    if ((*repeat || *number) && !options.time && !options.profile) {
      throw CLI::ValidationError("--repeat and --number need --print-time or --profile");
    }
    for (const CLI::Option* option : code_options) command.has_code_options |= !option->empty();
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

void AddCompare(CLI::App& parent, CompareCommand& command, Command& chosen) {
  CLI::App& app = *parent.add_subcommand("compare", "Find the first node whose value is off, and the pass responsible");
  compare::CompareOptions& options = command.options;
  app.add_option("MODEL", command.model, "An ONNX file or a script (.py)")->required()->type_name("");
  AddInputOptions(app, options.inputs);
  app.add_option("--references", options.references, "Expected values; the default is the unoptimised build")
      ->type_name("PATH");
  app.add_option("--tolerance", options.tolerance, "The relative error of floats that counts as agreement")
      ->check(CLI::NonNegativeNumber.description(""))
      ->type_name("X");
  AddCount(app, "--threads", options.threads, "The default is one for each available physical core", kMaxThreads);
  app.add_flag("--json", command.json, "Print one JSON object");
  AddImportOptions(app, options.compile.import);
  AddCodeOptions(app, options.compile);
  AddList(app, "--disabled-pass", options.compile.disabled_passes, "Skip these passes");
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
  AddCustomOps(app, options.compile.import.custom_ops);
  AddCodeOptions(app, options.compile);
  AddInstruments(app, options.compile);
  app.callback([&] { chosen = command; });
}

}  // namespace

int ReportWrongUsage(std::string_view complaint) {
  std::cerr << "error: " << complaint << "\nRun with --help for usage.\n";
  return kExitWrongUsage;
}

std::variant<Command, int> ParseArguments(int argc, char** argv) {
  CLI::App app("Kiln compiles deep-learning models to native code, and runs them.", "kiln");
  app.set_version_flag("--version", VersionLine());
  app.require_subcommand(0, 1);
  Command chosen;
  CompileCommand compile;
  RunCommand run;
  InspectCommand inspect;
  CompareCommand compare;
  OptCommand opt;
  AddCompile(app, compile, chosen);
  AddRun(app, run, chosen);
  AddInspect(app, inspect, chosen);
  AddCompare(app, compare, chosen);
  AddOpt(app, opt, chosen);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty())
      throw CLI::ValidationError("expected a command: compile, run, inspect, compare or opt");
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return ReportWrongUsage(error.what());
  }
  return chosen;
}

}  // namespace kiln::cli
