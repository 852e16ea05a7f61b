#include "codegen/c/model_source.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/substitute.h"
#include "codegen/c/dialect.h"
#include "codegen/c/kernel.h"
#include "codegen/source/source_writer.h"
#include "ir/node/status.h"

namespace kiln::codegen {
namespace {

using Tensors = std::vector<StaticProgram::Tensor>;
using Kind = StaticProgram::Argument::Kind;

constexpr size_t kLineLength = 100;

constexpr char kHeader[] = R"($0 */
#ifndef $1_H
#define $1_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The static memory of the model, besides its constant weights and the caller's tensors. */
#define $1_ARENA_BYTES $2

/* How many elements each tensor has. A code of one that is quantised stands for SCALE * (code - ZERO_POINT). */
$4
$3
#ifdef __cplusplus
}
#endif

#endif
)";

constexpr char kInterface[] = R"(/* Each tensor is dense and row-major. No output may overlap another tensor. */
struct $0_inputs {
$1};

struct $0_outputs {
$2};

/* Returns 0, or else the number, from 1, of the step that met a bad index or value. One call may run at a time. */
int32_t $0_run(const struct $0_inputs* inputs, const struct $0_outputs* outputs);
)";

constexpr char kStartOfArena[] = R"(
#ifndef KILN_ARENA_ATTRIBUTES
#define KILN_ARENA_ATTRIBUTES
#endif

static union {
)";

constexpr char kMark[] = R"(
/* Steps reuse the arena's bytes under other types, so no access may move from one step into another. */
#ifdef __GNUC__
#define BARRIER __asm__ __volatile__("" ::: "memory")
#else
#define BARRIER (void)0
#endif

#ifdef KILN_SERVE
#include "kiln_server.h"
#define STEP(number) BARRIER; kiln_server_mark(number)
#else
#define STEP(number) BARRIER
#endif
)";

constexpr char kServed[] = R"(
#ifdef KILN_SERVE
$1
static int32_t run_served(void) {
  static const struct $0_inputs inputs = {$2};
  static const struct $0_outputs outputs = {$3};
  return $0_run(&inputs, &outputs);
}

static const struct kiln_tensor served_tensors[] = {$4{0, 0}};
static const u8 served_answers[] = {$5
};
static uint64_t served_marks[$6 + 1];

const struct kiln_served_model kiln_served_model = {
    "$7", run_served, served_tensors, $8, served_answers, $9, served_marks, $6};
#endif
)";

std::string ShortType(DType dtype) { return SourceWriter(kC99).Type(StoredAs(dtype)); }

std::string StandardType(DType dtype) {
  const DType stored = StoredAs(dtype);
  if (stored.is_float()) return stored.bits == 32 ? "float" : "double";
  return absl::StrCat(stored.is_signed() ? "int" : "uint", stored.bits, "_t");
}

std::string Interface(const StaticProgram& program, const SourceOptions& options) {
  const auto members = [&](const Tensors& tensors, std::string_view qualifier) {
    std::string text = tensors.empty() ? "  void* none;\n" : "";
    const std::vector<std::string> names = MembersOf(tensors);
    for (size_t i = 0; i < tensors.size(); ++i) {
      const auto& [name, dtype, shape, bytes, codes] = tensors[i];
      absl::StrAppend(&text, "  ", options.has_typed_pointers ? absl::StrCat(qualifier, StandardType(dtype)) : "void",
                      "* ", names[i], "; ",
                      Comment(absl::StrCat(dtype, "[", absl::StrJoin(shape, ", "), "], ", bytes, " bytes")), "\n");
    }
    return text;
  };
  return absl::Substitute(kInterface, options.prefix, members(program.inputs, "const "), members(program.outputs, ""));
}

std::string Literal(const Array& array, int64_t index) {
  const DType stored = StoredAs(array.dtype());
  if (stored.is_float()) {
    const double value = array.FloatAt(index);
    if (!std::isfinite(value)) return std::isnan(value) ? "NAN" : value < 0 ? "-INFINITY" : "INFINITY";
    std::string text = absl::StrFormat("%.*g", stored.bits == 32 ? 9 : 17, value);
    return absl::StrCat(text, text.find_first_of(".e") == std::string::npos ? ".0" : "", stored.bits == 32 ? "f" : "");
  }
  const int64_t value = Array(stored, array.shape(), {std::shared_ptr<std::byte>(), array.data()}).IntAt(index);
  if (stored.is_unsigned()) return absl::StrCat(static_cast<uint64_t>(value), stored.bits >= 32 ? "u" : "");
  return value == INT64_MIN ? "INT64_MIN" : absl::StrCat(value);
}

std::string Macros(const Tensors& tensors, const std::string& prefix) {
  std::string text;
  const std::vector<std::string> names = MembersOf(tensors);
  for (size_t i = 0; i < tensors.size(); ++i) {
    const auto& [name, dtype, shape, bytes, codes] = tensors[i];
    const std::string start = absl::StrCat("#define ", prefix, names[i]);
    absl::StrAppend(&text, start, "_COUNT ", bytes / dtype.bytes(), "\n");
    if (!codes) continue;
    absl::StrAppend(&text, start, "_SCALE ", Literal(Array::Of<float>(kFloat32, {}, {codes->scale}), 0), "\n", start,
                    "_ZERO_POINT (", codes->zero_point, ")\n");
  }
  return text;
}

// Each line starts with its newline.
std::string Elements(const Array& array) {
  std::string text = array.size() == 0 ? "0" : "";
  size_t room = 0;
  for (int64_t index = 0; index < array.size(); ++index) {
    const std::string literal = absl::StrCat(" ", Literal(array, index), ",");
    if (literal.size() > room) {
      text += "\n   ";
      room = kLineLength;
    }
    text += literal;
    room -= literal.size();
  }
  return text;
}

class ModelPrinter {
 public:
  ModelPrinter(const StaticProgram& program, const SourceOptions& options) : program_(program), options_(options) {}

  absl::StatusOr<std::string> Print() {
    std::string code;
    for (size_t index = 0; index < program_.weights.size(); ++index) {
      const Array& array = program_.weights[index];
      absl::StrAppend(&code, "\nstatic const ", ShortType(array.dtype()), " weights_", index, "[",
                      std::max<int64_t>(array.size(), 1), "] = {", Elements(array), "\n};\n");
    }
    for (size_t index = 0; index < program_.kernels.size(); ++index) {
      KILN_ASSIGN_OR_RETURN(const std::string kernel, Kernel(index));
      absl::StrAppend(&code, "\n", kernel);
    }
    const std::string run = Run();
    return absl::StrCat(kStartOfC, " */\n", PreludeFor(code), "\n", Interface(program_, options_), code, Arena(), kMark,
                        run, Served());
  }

 private:
  absl::StatusOr<std::string> Kernel(size_t index) const {
    const tir::PrimFunc& kernel = program_.kernels[index];
    const std::string symbol = SymbolOf(program_, index, options_);
    if (!options_.has_kernels_outside) return PrintInC(kernel, symbol);
    std::string text = absl::StrCat("int32_t ", symbol, "(void* context");
    for (const Buffer& param : kernel.params) absl::StrAppend(&text, ", const ", ShortType(param->dtype), "*");
    for (const Var& scalar : kernel.scalars) absl::StrAppend(&text, ", ", ShortType(scalar.dtype()));
    return text + ");\n";
  }

  std::string Address(const StaticProgram::Argument& argument, DType dtype) {
    switch (argument.kind) {
      case Kind::kInput: return "inputs->" + inputs_[argument.index];
      case Kind::kOutput: return "outputs->" + outputs_[argument.index];
      case Kind::kWeight: return absl::StrCat("weights_", argument.index);
      case Kind::kArena: break;
    }
    arena_types_.emplace(ShortType(dtype), dtype.bytes());
    return absl::StrCat("arena.as_", ShortType(dtype), " + ", argument.index / dtype.bytes());
  }

  std::string Run() {
    std::string text = absl::Substitute(
        "\nint32_t $0_run(const struct $0_inputs* inputs, const struct $0_outputs* outputs) {\n", options_.prefix);
    for (size_t step = 0; step < program_.calls.size(); ++step) {
      const StaticProgram::Call& call = program_.calls[step];
      const tir::PrimFunc& kernel = program_.kernels[call.kernel];
      std::vector<std::string> arguments(options_.has_kernels_outside ? 1 : 0, "0");
      for (size_t i = 0; i < call.tensors.size(); ++i)
        arguments.push_back(Address(call.tensors[i], kernel.params[i]->dtype));
      for (const int64_t scalar : call.scalars) arguments.push_back(absl::StrCat(scalar));
      const std::string code =
          absl::StrCat(SymbolOf(program_, call.kernel, options_), "(", absl::StrJoin(arguments, ", "), ")");
      absl::StrAppend(&text, "  STEP(", step + 1, "); ", Comment(absl::StrJoin(call.nodes, ", ")), "\n  ",
                      MayFail(kernel) ? absl::StrCat("if (", code, ") return ", step + 1) : code, ";\n");
    }
    for (const std::string_view list : {"inputs", "outputs"}) {
      if (text.find(absl::StrCat(list, "->")) == std::string::npos) absl::StrAppend(&text, "  (void)", list, ";\n");
    }
    return text + "  return 0;\n}\n";
  }

  std::string Arena() const {
    if (arena_types_.empty()) return "";
    std::string text = kStartOfArena;
    for (const auto& [type, bytes] : arena_types_)
      absl::StrAppend(&text, "  ", type, " as_", type, "[", std::max<int64_t>(program_.arena_bytes / bytes, 1), "];\n");
    return text + "} arena KILN_ARENA_ATTRIBUTES;\n";
  }

  std::string Served() const {
    std::string buffers, tensors;
    const auto declare = [&](const Tensors& list, std::string_view role) {
      std::vector<std::string> names;
      for (const StaticProgram::Tensor& tensor : list) {
        const std::string& name = names.emplace_back(absl::StrCat("served_", role, "_", names.size()));
        absl::StrAppend(&buffers, "static ", ShortType(tensor.dtype), " ", name, "[",
                        std::max<int64_t>(tensor.bytes / tensor.dtype.bytes(), 1), "];\n");
        absl::StrAppend(&tensors, "{", name, ", ", tensor.bytes, "}, ");
      }
      return names.empty() ? "0" : absl::StrJoin(names, ", ");
    };
    const std::string inputs = declare(program_.inputs, "input"), outputs = declare(program_.outputs, "output");
    const std::string answers = options_.loaded_message + options_.outputs_message;
    const Array bytes = Array::Of(kUInt8, {std::ssize(answers)}, std::vector<uint8_t>(answers.begin(), answers.end()));
    return absl::Substitute(kServed, options_.prefix, buffers, inputs, outputs, tensors, Elements(bytes),
                            program_.calls.size(), options_.fingerprint,
                            absl::StrCat(program_.inputs.size(), ", ", program_.outputs.size()),
                            absl::StrCat(options_.loaded_message.size(), ", ", options_.outputs_message.size()));
  }

  const StaticProgram& program_;
  const SourceOptions& options_;
  std::vector<std::string> inputs_ = MembersOf(program_.inputs), outputs_ = MembersOf(program_.outputs);
  std::set<std::pair<std::string, int64_t>> arena_types_;
};

}  // namespace

std::vector<std::string> MembersOf(const Tensors& tensors) {
  std::vector<std::string> names;
  for (const StaticProgram::Tensor& tensor : tensors) names.push_back(tensor.name);
  return MemberNames(names);
}

std::string SymbolOf(const StaticProgram& program, size_t kernel, const SourceOptions& options) {
  return absl::StrCat(options.has_kernels_outside ? options.prefix + "_" : "", StemOf(program.kernels[kernel].name),
                      "_k", kernel);
}

std::string PrintHeader(const StaticProgram& program, const SourceOptions& options) {
  const std::string upper = absl::AsciiStrToUpper(options.prefix);
  return absl::Substitute(kHeader, kStartOfC, upper, program.arena_bytes, Interface(program, options),
                          Macros(program.inputs, upper + "_INPUT_") + Macros(program.outputs, upper + "_OUTPUT_"));
}

absl::StatusOr<std::string> PrintSource(const StaticProgram& program, const SourceOptions& options) {
  return ModelPrinter(program, options).Print();
}

}  // namespace kiln::codegen
