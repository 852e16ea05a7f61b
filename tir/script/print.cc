#include "tir/script/print.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "ir/expr/expr.h"
#include "ir/expr/print.h"
#include "ir/expr/visit.h"
#include "tir/ir/stmt.h"

namespace kiln::tir {
namespace {

std::string Dictionary(const Annotations& annotations) {
  const auto append = [](std::string* out, const Annotation& annotation) {
    absl::StrAppend(out, QuoteString(annotation.key), ": ", annotation.value);
  };
  return absl::StrCat("{", absl::StrJoin(annotations, ", ", append), "}");
}

bool IsPlain(const For& loop) { return loop.kind == LoopKind::kSerial && loop.annotations.empty(); }

std::string_view LoopFunction(LoopKind kind) {
  switch (kind) {
    case LoopKind::kSerial: return "T.serial";
    case LoopKind::kParallel: return "T.parallel";
    case LoopKind::kUnrolled: return "T.unroll";
    case LoopKind::kVectorized: return "T.vectorized";
    case LoopKind::kThread: return "T.thread_binding";
  }
}

std::string ScopeArgument(Scope scope) {
  return scope == Scope::kGlobal ? "" : absl::StrCat(", scope=\"", ScopeName(scope), "\"");
}

// The loops from `outer` inwards that one T.grid can stand for: serial, perfectly nested and rectangular.
std::vector<const For*> Grid(const For& outer) {
  std::vector<const For*> grid = {&outer};
  if (!IsPlain(outer)) return grid;
  for (const For* loop = outer.body.As<For>(); loop && IsPlain(*loop); loop = loop->body.As<For>()) {
    if (ReadsData(loop->extent)) return grid;
    for (const For* enclosing : grid) {
      if (Uses(loop->extent, enclosing->var)) return grid;
    }
    grid.push_back(loop);
  }
  return grid;
}

class Printer {
 public:
  explicit Printer(NameTable& names) : names_(names) {}

  void Write(const PrimFunc& func) {
    std::vector<std::string> params;
    for (const Buffer& buffer : func.params) {
      const std::string name = names_.NameOf(buffer);
      params.push_back(absl::StrCat(name, ": T.Buffer(", BufferType(buffer), ")"));
    }
    for (const Var& scalar : func.scalars) params.push_back(Declaration(scalar));
    Line("@T.prim_func");
    const std::string identifier = FunctionIdentifier(func.name);
    Line("def ", identifier, "(", absl::StrJoin(params, ", "), "):");
    Annotations attributes;
    if (identifier != func.name) attributes.push_back({"global_symbol", QuoteString(func.name)});
    if (func.entry) attributes.push_back({"entry", absl::StrCat(*func.entry)});
    attributes.insert(attributes.end(), func.annotations.begin(), func.annotations.end());
    if (!attributes.empty()) Line("    T.func_attr(", Dictionary(attributes), ")");
    Indented(func.body);
  }

  void Write(const Stmt& stmt) {
    stmt.Visit([this](const auto& node) { this->WriteNode(node); });
  }

  std::string Finish() && { return std::move(text_); }

 private:
  template <class... Pieces>
  void Line(const Pieces&... pieces) {
    absl::StrAppend(&text_, std::string(4 * depth_, ' '), pieces..., "\n");
  }

  void Indented(const Stmt& stmt) {
    ++depth_;
    Write(stmt);
    --depth_;
  }

  std::string Text(const Expr& expr) { return PrintExpr(expr, names_); }

  std::string Trailing(absl::Span<const Expr> args) {
    return args.empty() ? "" : absl::StrCat(", ", PrintExprs(args, names_));
  }

  std::string Declaration(const Var& var) { return absl::StrCat(names_.NameOf(var), ": T.", var.dtype()); }

  std::string BufferType(const Buffer& buffer) {
    return absl::StrCat("(", PrintExprs(buffer->shape, names_), buffer.rank() == 1 ? ",), " : "), ",
                        QuoteString(buffer->dtype.name()), ScopeArgument(buffer->scope));
  }

  std::string Element(const Buffer& buffer, const std::vector<Expr>& indices) {
    return Text(Expr::From(Load{buffer->dtype, buffer, indices, {}}));
  }

  void WriteNode(const Store& store) {
    if (!store.mask) {
      const std::string element = Element(store.buffer, store.indices);
      Line(element, " = ", Text(store.value));
      return;
    }
    const std::string indices = PrintExprs(store.indices, names_);
    const std::string value = Text(store.value);
    Line(names_.NameOf(store.buffer), ".vstore([", indices, "], ", value, ", predicate=", Text(store.mask), ")");
  }

  void WriteNode(const For& outer) {
    const std::vector<const For*> grid = Grid(outer);
    std::vector<Expr> vars;
    std::vector<Expr> extents;
    for (const For* loop : grid) {
      vars.push_back(loop->var);
      extents.push_back(loop->extent);
      loop_extents_[loop->var] = loop->extent;
    }
    const std::string targets = PrintExprs(vars, names_);
    std::string arguments = PrintExprs(extents, names_);
    if (outer.kind == LoopKind::kThread) absl::StrAppend(&arguments, ", thread=", QuoteString(outer.thread));
    if (!outer.annotations.empty()) absl::StrAppend(&arguments, ", annotations=", Dictionary(outer.annotations));
    const std::string_view function = grid.size() > 1 ? "T.grid" : IsPlain(outer) ? "range" : LoopFunction(outer.kind);
    Line("for ", targets, " in ", function, "(", arguments, "):");
    Indented(grid.back()->body);
  }

  void WriteNode(const Seq& seq) {
    if (seq.stmts.empty()) Line("pass");
    for (const Stmt& stmt : seq.stmts) Write(stmt);
  }

  void WriteNode(const If& branch, std::string_view keyword = "if ") {
    Line(keyword, Text(branch.condition), ":");
    Indented(branch.then_case);
    if (const If* next = branch.else_case.As<If>()) {
      WriteNode(*next, "elif ");
    } else if (branch.else_case) {
      Line("else:");
      Indented(branch.else_case);
    }
  }

  void WriteNode(const Bind& bind) {
    const std::string value = Text(bind.value);
    Line(Declaration(bind.var), " = ", value);
  }

  void WriteNode(const Allocate& allocate) {
    const std::string type = BufferType(allocate.buffer);
    const auto append = [](std::string* out, const Alignment& alignment) {
      absl::StrAppend(out, "(", alignment.axis, ", ", alignment.factor, ", ", alignment.offset, ")");
    };
    const std::string alignments = absl::StrJoin(allocate.alignments, ", ", append);
    Line(names_.NameOf(allocate.buffer), " = T.alloc_buffer(", type,
         alignments.empty() ? "" : absl::StrCat(", alignments=[", alignments, "]"), ")");
  }

  bool IsWholeLoop(const Axis& axis) const {
    const auto loop = loop_extents_.find(axis.binding);
    return loop != loop_extents_.end() && loop->second == axis.extent;
  }

  // Neighbours that each run over one whole loop share a line.
  void WriteAxes(absl::Span<const Axis> axes) {
    while (!axes.empty()) {
      std::vector<Expr> vars, loops;
      std::string kinds;
      for (size_t i = 0; i < axes.size() && IsWholeLoop(axes[i]); ++i) {
        vars.push_back(axes[i].var);
        loops.push_back(axes[i].binding);
        kinds += axes[i].kind == AxisKind::kReduce ? 'R' : 'S';
      }
      if (vars.size() > 1) {
        const std::string targets = PrintExprs(vars, names_);
        Line(targets, " = T.axis.remap(", QuoteString(kinds), ", [", PrintExprs(loops, names_), "])");
      } else {
        const Axis& axis = axes.front();
        const std::string args = PrintExprs({axis.extent, axis.binding}, names_);
        Line(names_.NameOf(axis.var), " = T.axis.", axis.kind == AxisKind::kReduce ? "reduce(" : "spatial(", args, ")");
      }
      axes.remove_prefix(std::max<size_t>(vars.size(), 1));
    }
  }

  void WriteNode(const Block& block) {
    Line("with T.sblock(", QuoteString(block.name), "):");
    ++depth_;
    WriteAxes(block.axes);
    // A predicate tells a real block from TVM's root, which is only a wrapper.
    if ((block.predicate && block.predicate.AsInt() != 1) || (block.name == "root" && block.axes.empty())) {
      Line("T.where(", Text(block.predicate ? block.predicate : Expr(true)), ")");
    }
    if (!block.annotations.empty()) Line("T.sblock_attr(", Dictionary(block.annotations), ")");
    if (block.init) {
      Line("with T.init():");
      Indented(block.init);
    }
    Write(block.body);
    --depth_;
  }

  void WriteNode(const Assert& check) {
    const std::string condition = Text(check.condition);
    Line("T.check(", condition, ", ", QuoteString(check.message), Trailing(check.details), ")");
  }

  void WriteNode(const Prefetch& prefetch) { Line("T.prefetch(", Element(prefetch.buffer, prefetch.indices), ")"); }

  void WriteNode(const Barrier& /*barrier*/) { Line("T.barrier()"); }
  void WriteNode(const AwaitCopies& wait) { Line("T.await_copies(", wait.in_flight, ")"); }

  void WriteNode(const Invoke& invoke) {
    Line("T.invoke(", QuoteString(invoke.callee), Trailing(invoke.args), ", call_index=", invoke.call_index, ")");
  }

  void WriteNode(const CallOut& call) {
    std::vector<std::string> tensors;
    for (const Buffer& tensor : call.tensors) tensors.push_back(names_.NameOf(tensor));
    Line("T.call_out(", QuoteString(call.callee), ", [", absl::StrJoin(tensors, ", "), "], [",
         PrintExprs(call.scalars, names_), "], call_index=", call.call_index, ")");
  }

  void WriteNode(const While& loop) {
    Line("while ", Text(loop.condition), ":");
    Indented(loop.body);
  }

  void WriteNode(const Effect& effect) { Line("T.evaluate(", Text(effect.value), ")"); }

  void WriteNode(const DeclareBuffer& declare) {
    const std::string type = BufferType(declare.buffer);
    const std::string data = Text(declare.data);
    Line(names_.NameOf(declare.buffer), " = T.decl_buffer(", type, ", data=", data, ")");
  }

  NameTable& names_;
  absl::flat_hash_map<Expr, Expr> loop_extents_;
  std::string text_;
  size_t depth_ = 0;
};

}  // namespace

std::string Print(const PrimFunc& func, NameTable& names) {
  Printer printer(names);
  printer.Write(func);
  return std::move(printer).Finish();
}

std::string Print(const PrimFunc& func) {
  NameTable names;
  return Print(func, names);
}

std::string Print(const Stmt& stmt) {
  NameTable names;
  Printer printer(names);
  printer.Write(stmt);
  return std::move(printer).Finish();
}

}  // namespace kiln::tir
