#include "tir/gpu/sink_allocations.h"

#include <algorithm>
#include <vector>

#include "arith/analyzer.h"
#include "tir/analysis/ownership.h"
#include "tir/analysis/touches.h"
#include "tir/ir/visit.h"
#include "tir/transform/indexing.h"
#include "tir/transform/passes.h"

namespace kiln::tir::gpu {
namespace {

// The one of `stmts` that touches `buffer`, or null if several or none do.
Stmt* OnlyUser(std::vector<Stmt>& stmts, const Buffer& buffer) {
  const auto uses = [&](const Stmt& stmt) { return std::ranges::count(Accesses(stmt), buffer, &Access::buffer) > 0; };
  return std::ranges::count_if(stmts, uses) == 1 ? &*std::ranges::find_if(stmts, uses) : nullptr;
}

// A GPU gives each thread and each block its own, whatever the indices are.
bool CanEnter(const Stmt& stmt, const Buffer& buffer, const arith::Analyzer& analyzer) {
  const auto* loop = stmt.As<For>();
  if (loop == nullptr || loop->kind == LoopKind::kVectorized || ReadsData(loop->extent)) return false;
  return loop->kind == LoopKind::kThread || Ownership(TouchesOf(buffer, stmt), analyzer).Separates(loop->var);
}

Stmt Enter(For loop, const Allocate& allocate, arith::Analyzer analyzer) {
  analyzer.BindLoop(loop.var, loop.extent);
  std::vector<Stmt> stmts = Statements(loop.body);
  Stmt* user = OnlyUser(stmts, allocate.buffer);
  if (user != nullptr && CanEnter(*user, allocate.buffer, analyzer)) {
    *user = Enter(*user->As<For>(), allocate, analyzer);
  } else {
    stmts.insert(stmts.begin(), allocate);
  }
  loop.body = MakeSeq(stmts);
  return loop;
}

}  // namespace

PrimFunc SinkAllocations(const PrimFunc& kernel) {
  const arith::Analyzer analyzer = AnalyzerFor(kernel);
  std::vector<Stmt> stmts = Statements(kernel.body);
  BufferMap in_main_memory;
  for (Stmt& stmt : stmts) {
    if (!stmt.Is<Allocate>() || stmt.As<Allocate>()->buffer->scope == Scope::kGlobal) continue;
    const Allocate allocate = *stmt.As<Allocate>();
    const Buffer& buffer = allocate.buffer;
    if (Stmt* user = OnlyUser(stmts, buffer); user != nullptr && CanEnter(*user, buffer, analyzer)) {
      *user = Enter(*user->As<For>(), allocate, analyzer);
      stmt = Seq{};
    } else {
      in_main_memory[buffer] = Buffer(buffer->name, buffer->dtype, buffer->shape);
    }
  }
  return WithBody(kernel, ReplaceBuffers(MakeSeq(stmts), in_main_memory));
}

}  // namespace kiln::tir::gpu
