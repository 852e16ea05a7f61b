#include "codegen/c/kernel.h"

#include <algorithm>
#include <ranges>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "codegen/c/dialect.h"
#include "codegen/source/expr_printer.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "tir/ir/visit.h"

namespace kiln::codegen {
namespace {

using arith::Interval;

std::vector<std::string_view> WordsOf(std::string_view line) {
  std::vector<std::string_view> words;
  const auto is_of_word = [](char letter) { return absl::ascii_isalnum(letter) || letter == '_'; };
  for (auto start = line.begin(); (start = std::find_if(start, line.end(), is_of_word)) != line.end();) {
    const auto end = std::find_if_not(start, line.end(), is_of_word);
    words.emplace_back(std::exchange(start, end), end);
  }
  return words;
}

// Drops the constants that nothing uses, which compilers warn of, and notes the words that remain.
std::string WithoutUnused(std::string_view body, absl::flat_hash_map<std::string, int>& uses) {
  const std::vector<std::string_view> lines = absl::StrSplit(body, '\n', absl::SkipEmpty());
  std::vector<std::string_view> kept;
  for (const std::string_view line : std::views::reverse(lines)) {
    const std::vector<std::string_view> words = WordsOf(line);
    if (words.size() > 2 && words[0] == "const" && !uses.contains(words[2])) continue;
    for (const std::string_view word : words) ++uses[word];
    kept.push_back(line);
  }
  return absl::StrJoin(kept.rbegin(), kept.rend(), "\n") + (kept.empty() ? "" : "\n");
}

class KernelPrinter {
 public:
  std::string Print(const tir::PrimFunc& kernel, const std::string& symbol) {
    const std::vector<Buffer> written = tir::BuffersWritten(kernel.body);
    std::vector<std::string> names, parameters;
    for (const Buffer& param : kernel.params) {
      const std::string_view qualifier = std::ranges::count(written, param) > 0 ? "" : "const ";
      names.push_back(exprs_.Define(param));
      parameters.push_back(absl::StrCat(qualifier, writer_.Type(StoredAs(param->dtype)), "* restrict ", names.back()));
    }
    for (const Var& scalar : kernel.scalars) {
      names.push_back(writer_.NewName(scalar.name()));
      parameters.push_back(absl::StrCat(writer_.Type(scalar.dtype()), " ", names.back()));
      exprs_.Define(scalar, {names.back(), scalar.dtype(), Intersect(RangeOf(scalar.dtype()), Interval(0, INT64_MAX))});
    }
    absl::flat_hash_map<std::string, int> uses;
    std::string body = WithoutUnused(writer_.Nested([&] { Print(kernel.body); }), uses);
    for (const std::string& name : names) {
      if (!uses.contains(name)) absl::StrAppend(&body, "  (void)", name, ";\n");
    }
    return absl::StrCat("static ", MayFail(kernel) ? "int " : "void ", symbol, "(\n    ",
                        parameters.empty() ? "void" : absl::StrJoin(parameters, ",\n    "), ") {\n", body,
                        MayFail(kernel) ? "  return 0;\n" : "", "}\n");
  }

 private:
  void Print(const tir::Stmt& stmt) {
    stmt.Visit([&](const auto& node) { this->PrintNode(node); });
  }

  template <class Node>
  void PrintNode(const Node& /*node*/) {
    LOG(FATAL) << Node::kName << " was not lowered";
  }

  void PrintNode(const tir::Prefetch& /*hint*/) {}
  void PrintNode(const tir::Barrier& /*barrier*/) {}
  void PrintNode(const tir::AwaitCopies& /*wait*/) {}

  void PrintNode(const tir::Seq& seq) {
    for (const tir::Stmt& stmt : seq.stmts) Print(stmt);
  }

  void PrintNode(const tir::If& branch) {
    const std::string head = absl::StrCat("if (", Bare(exprs_.Print(branch.condition).text), ")");
    const std::string then_case = writer_.Nested([&] { Print(branch.then_case); });
    writer_.Braces(head, then_case, branch.else_case ? writer_.Nested([&] { Print(branch.else_case); }) : "");
  }

  void PrintNode(const tir::Bind& bind) {
    exprs_.Define(bind.var, exprs_.arithmetic().Named(exprs_.Print(bind.value), bind.var.name()));
  }

  void PrintNode(const tir::Allocate& allocate) {
    const Buffer& buffer = allocate.buffer;
    writer_.Line(writer_.Type(StoredAs(buffer->dtype)), " ", exprs_.Define(buffer), "[",
                 std::max<int64_t>(*Product(buffer->shape).AsInt(), 1), "];");
  }

  void PrintNode(const tir::Store& store) {
    const DType stored = store.buffer->dtype.is_bool() ? kUInt8 : store.buffer->dtype;
    const Operand value = exprs_.arithmetic().Convert(exprs_.Print(store.value), stored);
    writer_.Line(exprs_.Element(store.buffer, store.indices), " = ", Bare(value.text), ";");
  }

  void PrintNode(const tir::Assert& check) {
    exprs_.Check(kKilnValueError, check.condition, check.message, check.details);
  }

  void PrintNode(const tir::For& loop) {
    const Operand extent = exprs_.arithmetic().Named(exprs_.Print(loop.extent));
    const std::string name = writer_.NewName(loop.var.name());
    const Interval range(0, std::max<Interval::Wide>(extent.range.max() - 1, 0));
    exprs_.Define(loop.var, {name, extent.dtype, range, false});
    writer_.Braces(absl::StrCat("for (", writer_.Type(extent.dtype), " ", name, " = 0; ", name, " < ", extent.text,
                                "; ++", name, ")"),
                   writer_.Nested([&] { Print(loop.body); }));
  }

  SourceWriter writer_{kC99};
  ExprPrinter exprs_{writer_, [this](const auto&... /*check*/) { writer_.Line("return 1;"); }};
};

}  // namespace

absl::StatusOr<tir::PrimFunc> WithoutRuntime(const tir::PrimFunc& kernel) {
  tir::BufferMap locals;
  bool are_sizes_fixed = true;
  tir::PrimFunc alone = kernel;
  alone.body = tir::Rewrite(kernel.body, [&](const tir::Stmt& stmt) -> tir::Stmt {
    if (const auto* allocate = stmt.As<tir::Allocate>()) {
      const Buffer& buffer = allocate->buffer;
      are_sizes_fixed &= Product(buffer->shape).AsInt().has_value();
      locals[buffer] = Buffer(buffer->name, buffer->dtype, buffer->shape, Scope::kLocal);
    }
    const auto* loop = stmt.As<tir::For>();
    return loop != nullptr ? tir::For{loop->var, loop->extent, loop->body} : stmt;
  });
  if (!are_sizes_fixed) return Error("the kernel `", kernel.name, "` allocates memory whose size only a run can tell");
  alone.body = ReplaceBuffers(alone.body, locals);
  return alone;
}

bool MayFail(const tir::PrimFunc& kernel) {
  bool checks = false;
  tir::Walk(kernel.body, [&](const tir::Stmt& stmt) { checks |= stmt.Is<tir::Assert>(); });
  tir::WalkExprs(kernel.body, [&](const Expr& expr) { checks |= expr.Is<Checked>(); });
  return checks;
}

absl::StatusOr<std::string> PrintInC(const tir::PrimFunc& kernel, const std::string& symbol) {
  bool has_vectors = false;
  tir::WalkExprs(kernel.body, [&](const Expr& expr) { has_vectors |= expr.dtype().is_vector(); });
  if (has_vectors) return Error("the kernel `", kernel.name, "` is written with vectors, which C lacks");
  return KernelPrinter().Print(kernel, symbol);
}

}  // namespace kiln::codegen
