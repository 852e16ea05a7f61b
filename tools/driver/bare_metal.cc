#include "tools/driver/bare_metal.h"

#include <algorithm>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "codegen/llvm/compile.h"
#include "ffi/checksum.h"
#include "ffi/model_library.h"
#include "ir/node/status.h"
#include "relax/host/describe_entry.h"
#include "relax/ir/function.h"
#include "rpc/wire/messages.h"
#include "tir/ir/visit.h"
#include "tools/driver/output.h"
#include "tools/driver/static_program.h"

namespace kiln::driver {
namespace {

namespace fs = std::filesystem;
using codegen::StaticProgram;

constexpr size_t kLongestName = 48;  // A member of an archive has fewer than 100 bytes of name.

absl::StatusOr<int64_t> ParseBytes(const std::string& text) {
  const std::string lower = absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
  const size_t digits = std::min(lower.find_first_not_of("0123456789"), lower.size());
  const std::string_view unit = absl::StripAsciiWhitespace(std::string_view(lower).substr(digits));
  const auto is = [&](std::string_view letter) {
    return unit == letter || unit == absl::StrCat(letter, "b") ||
           (!letter.empty() && unit == absl::StrCat(letter, "ib"));
  };
  if (uint32_t count = 0; absl::SimpleAtoi(lower.substr(0, digits), &count) && (is("") || is("k") || is("m")))
    return int64_t{count} << (is("m") ? 20 : is("k") ? 10 : 0);
  return Error("--max-ram takes a number of bytes, such as 65536, 64K or 1M, not `", text, "`");
}

// The same for any name and either kind of output.
std::string Fingerprint(const StaticProgram& program, const Target& target) {
  ffi::Checksum sum;
  sum.Add(target.ToString());
  for (const tir::PrimFunc& kernel : program.kernels) sum.Add(tir::Fingerprint(kernel));
  for (const Array& array : program.weights)
    sum.Add({reinterpret_cast<const char*>(array.data()), static_cast<size_t>(array.bytes())});
  for (const StaticProgram::Call& call : program.calls) {
    sum.Add(absl::StrCat(call.kernel, "(", absl::StrJoin(call.scalars, ",")));
    for (const auto& [kind, index] : call.tensors) sum.Add(absl::StrCat(" ", static_cast<int>(kind), ":", index));
  }
  for (const auto* tensors : {&program.inputs, &program.outputs}) {
    for (const StaticProgram::Tensor& tensor : *tensors)
      sum.Add(absl::StrCat(tensor.dtype, absl::StrJoin(tensor.shape, ",")));
  }
  return absl::StrCat(absl::Hex(sum.value(), absl::kZeroPad16));
}

}  // namespace

absl::StatusOr<BareMetalOutput> BareMetalOutput::Of(const std::string& path, const CompileOptions& options,
                                                    const Target& target) {
  BareMetalOutput output;
  output.path_ = path;
  output.target_ = target;
  const std::string suffix = options.format.empty() ? fs::path(path).extension().string() : "." + options.format;
  output.is_archive_ = suffix == ".mlf" || suffix == ".tar";
  if (suffix != ".c" && !output.is_archive_) {
    return Error(options.format.empty() ? "--output: " + path : "--format: " + options.format,
                 " names no kind of output for bare metal; C ends in .c, and the Model Library Format in .tar");
  }
  if (options.separate_weights || !options.tuning_records.empty())
    return Error("bare metal takes neither --separate-weights nor --tuning-records");
  KILN_ASSIGN_OR_RETURN(output.name_, NameFor(output.is_archive_ ? "default" : path, options));
  if (!output.is_archive_ && !absl::ascii_isalpha(output.name_[0])) output.name_.insert(0, "model_");
  if (output.is_archive_ && output.name_.size() > kLongestName)
    return Error("--name may have up to ", kLongestName, " characters");
  if (!options.max_ram.empty()) {
    KILN_ASSIGN_OR_RETURN(output.max_ram_, ParseBytes(options.max_ram));
  }
  return output;
}

std::string BareMetalOutput::HeaderPath() const { return fs::path(path_).replace_extension(".h"); }

std::string BareMetalOutput::ObjectPath() const { return fs::path(path_).replace_extension().string() + "_kernels.o"; }

absl::StatusOr<std::vector<std::string>> BareMetalOutput::Paths() const {
  if (is_archive_) return std::vector{path_};
  // A firmware may well have a source of its model's name.
  if (!IsAbsentOrStartsWith(path_, codegen::kStartOfC))
    return Error("cannot write ", path_, ": a file of that name is there, and Kiln did not write it");
  std::vector<Companion> companions = {{HeaderPath(), std::string(codegen::kStartOfC)}};
  if (has_object()) companions.push_back({ObjectPath(), "\177ELF"});
  return WithCompanions(path_, companions);
}

absl::Status BareMetalOutput::Stage(Compilation& compilation, Importer import, const relax::CodeScales& scales,
                                    StagedFiles& files) const {
  KILN_ASSIGN_OR_RETURN(const Module module, compilation.Lower(import));
  KILN_ASSIGN_OR_RETURN(const StaticProgram program, MakeStaticProgram(module, scales, max_ram_));
  const relax::Function& function = *module.All<relax::Function>()[0];
  ffi::EntryInfo entry = relax::DescribeSignature(function);
  entry.arena_bytes = program.arena_bytes;
  for (const Array& array : program.weights) entry.weight_bytes += array.bytes();
  for (const StaticProgram::Call& call : program.calls)
    entry.calls.push_back({program.kernels[call.kernel].name, call.nodes});
  compilation.costs().FillIn(function, entry.calls);
  ffi::Metadata model = {target_.ToString(), target_.triple, target_.required_features, {entry}};
  model.attachments = {{std::string(ffi::kFingerprintAttachment), Fingerprint(program, target_)}};

  compilation.Announce("generating code");
  KILN_ASSIGN_OR_RETURN(const BareMetalCode code, Generate(program, model, compilation.dumps()));
  if (is_archive_) return files.Add(path_, PackModelLibrary(name_, program, model, Spelling(), code));
  if (has_object()) KILN_RETURN_IF_ERROR(files.Add(ObjectPath(), code.object));
  KILN_RETURN_IF_ERROR(files.Add(HeaderPath(), code.header));
  return files.Add(path_, code.source);
}

codegen::SourceOptions BareMetalOutput::Spelling() const {
  return {is_archive_ ? "tvmgen_" + name_ : name_, !is_archive_, has_object()};
}

absl::StatusOr<BareMetalCode> BareMetalOutput::Generate(const StaticProgram& program, const ffi::Metadata& model,
                                                        Dumps& dumps) const {
  codegen::SourceOptions options = Spelling();
  options.fingerprint = FingerprintOf(model);
  options.loaded_message = rpc::wire::Encode(rpc::wire::Loaded{1, model.target, model.entries[0].name, 1});
  rpc::wire::Outputs outputs;
  for (const StaticProgram::Tensor& tensor : program.outputs)
    outputs.values.push_back({.kind = kKilnTensor, .dtype = tensor.dtype.name(), .shape = tensor.shape});
  options.outputs_message = rpc::wire::Encode(outputs);

  BareMetalCode code = {PrintHeader(program, options)};
  KILN_ASSIGN_OR_RETURN(code.source, PrintSource(program, options));
  if (!has_object()) return code;
  std::vector<std::string> symbols;
  for (size_t kernel = 0; kernel < program.kernels.size(); ++kernel)
    symbols.push_back(SymbolOf(program, kernel, options));
  codegen::CompiledCode compiled = codegen::CompileToOneObject(
      program.kernels, symbols, target_,
      {.keep_llvm_ir = dumps.Wants(DumpKind::kLlvm), .keep_assembly = dumps.Wants(DumpKind::kAssembly)});
  dumps.Set(DumpKind::kLlvm, std::move(compiled.llvm_ir));
  dumps.Set(DumpKind::kAssembly, std::move(compiled.assembly));
  code.object = std::move(compiled.objects[0]);
  return code;
}

}  // namespace kiln::driver
