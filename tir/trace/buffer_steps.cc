#include "tir/trace/buffer_steps.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "ir/expr/build.h"
#include "ir/expr/print.h"
#include "ir/node/status.h"
#include "tir/ir/visit.h"
#include "tir/trace/argument.h"
#include "tir/trace/block_graph.h"

namespace kiln::tir::trace {
namespace {

using Buffers = std::vector<Buffer>;

// TVM's tags, as in "shared.dyn", are dropped.
absl::StatusOr<Scope> ScopeIn(const StepCall& call) {
  const std::string& text = call.Text("storage_scope");
  for (const Scope scope : kScopes) {
    if (ScopeName(scope) == text.substr(0, text.find('.'))) return scope;
  }
  return Error("Kiln has no scope `", text, "`, only global, shared, local, worker, constant, thread and fragment");
}

// By its index or its name.
absl::StatusOr<Buffer> Pick(const StepCall& call, std::string_view verb, const absl::StatusOr<Buffers>& buffers,
                            const Argument& which) {
  KILN_RETURN_IF_ERROR(buffers.status());
  std::vector<std::string> listed;
  for (const Buffer& buffer : *buffers) {
    if (which == Argument(std::ssize(listed)) || which == Argument(buffer->name)) return buffer;
    listed.push_back(absl::StrCat("`", buffer->name, "` (", listed.size(), ")"));
  }
  return Error("block `", call.Text("block"), "` ", verb, " no buffer ", Spell(which), listed.empty() ? "" : ", only ",
               absl::StrJoin(listed, ", "));
}

absl::StatusOr<Buffer> Read(const StepCall& call, const Argument& which) {
  return Pick(call, "reads", ReadsOf(call.schedule, call.Text("block")), which);
}

absl::StatusOr<Buffer> Written(const StepCall& call, const Argument& which) {
  return Pick(call, "writes", call.schedule.OutputsOf(call.Text("block")), which);
}

absl::StatusOr<Buffer> ReadOrWritten(const StepCall& call, const Argument& which) {
  if (const auto* pair = which.As<List>()) {
    return pair->items[0] == Argument("read") ? Read(call, pair->items[1]) : Written(call, pair->items[1]);
  }
  absl::StatusOr<Buffer> found = Written(call, which);
  if (!found.ok()) found = Read(call, which);
  if (!found.ok()) return Error("block `", call.Text("block"), "` neither reads nor writes a buffer ", Spell(which));
  return found;
}

Expr ToExpr(const Argument& place, const std::vector<Var>& indices) {
  if (const auto* index = place.As<Index>()) return indices[index->axis];
  if (const auto* formula = place.As<Formula>()) {
    return MakeBinary(formula->op, ToExpr(formula->items[0], indices), ToExpr(formula->items[1], indices));
  }
  return std::get<int64_t>(place);
}

}  // namespace

// As in TVM, all readers take the copy unless some are named. Where one copy cannot serve all, it serves the block.
absl::Status CacheRead(StepCall& call) {
  KILN_ASSIGN_OR_RETURN(const Buffer buffer, Read(call, call["read_buffer_index"]));
  KILN_ASSIGN_OR_RETURN(const Scope scope, ScopeIn(call));
  const std::string& block = call.Text("block");
  std::vector<std::string> readers = ReadersBeside(call.schedule, block, buffer);
  const absl::Span<const Argument> named = PartsOf(call["consumer_blocks"]);
  for (const Argument& consumer : named) {
    if (std::ranges::count(readers, *consumer.As<std::string>()) > 0) continue;
    return Error("block `", *consumer.As<std::string>(), "` must read `", buffer->name, "` and not write it");
  }
  if (!named.empty()) {
    std::erase_if(readers, [&](const std::string& name) { return std::ranges::count(named, Argument(name)) == 0; });
    return call.Give(call.schedule.CacheReadForAll(readers, buffer, scope));
  }
  if (std::ranges::count(readers, block) > 0 && call.Give(call.schedule.CacheReadForAll(readers, buffer, scope)).ok()) {
    return absl::OkStatus();
  }
  return call.Give(call.schedule.CacheRead(block, buffer, scope));
}

absl::Status CacheWrite(StepCall& call) {
  if (!PartsOf(call["consumer_blocks"]).empty())
    return Error("Kiln lacks TVM's option `consumer_blocks` of cache_write");
  KILN_ASSIGN_OR_RETURN(const Buffer buffer, Written(call, call["write_buffer_index"]));
  KILN_ASSIGN_OR_RETURN(const Scope scope, ScopeIn(call));
  return call.Give(call.schedule.CacheWrite(call.Text("block"), buffer, scope));
}

absl::Status PackRead(StepCall& call) {
  KILN_ASSIGN_OR_RETURN(const Buffer buffer, Read(call, call["read_buffer_index"]));
  KILN_ASSIGN_OR_RETURN(const Scope scope, ScopeIn(call));
  const std::string& block = call.Text("block");
  for (const Access& access : Accesses(*BodyOf(call.schedule, block))) {
    if (access.is_write || access.buffer != buffer) continue;
    return call.Give(call.schedule.ReadAt(block, buffer[access.indices], call.Loop("loop"), scope));
  }
  return Error("the body of `", block, "` does not load `", buffer->name, "`");
}

absl::Status PackWrite(StepCall& call) {
  KILN_ASSIGN_OR_RETURN(const Scope scope, ScopeIn(call));
  return call.Give(call.schedule.WriteAt(call.Text("block"), call.Loop("loop"), scope));
}

// The map takes the block's loops, from the outermost down to `loop`.
absl::Status PrefetchAt(StepCall& call) {
  KILN_ASSIGN_OR_RETURN(const Buffer buffer, Read(call, call["read_buffer_index"]));
  KILN_ASSIGN_OR_RETURN(const std::vector<For> around, call.schedule.LoopsOf(call.Text("block")));
  const Var loop = call.Loop("loop");
  const auto last = std::ranges::find(around, loop, &For::var);
  if (last == around.end()) return Error("`", loop.name(), "` is not a loop around `", call.Text("block"), "`");
  std::vector<Var> loops;
  for (auto outer = around.begin(); outer <= last; ++outer) loops.push_back(outer->var);
  const Lambda& lambda = std::get<Lambda>(call["index_map"]);
  if (lambda.rank != std::ssize(loops)) {
    return Error("the map must take the ", loops.size(), " loops down to `", loop.name(), "`, not ", lambda.rank);
  }
  std::vector<Expr> indices;
  for (const Argument& place : lambda.items) indices.push_back(ToExpr(place, loops));
  return call.schedule.PrefetchAt(loop, buffer, indices);
}

absl::Status SetScope(StepCall& call) {
  KILN_ASSIGN_OR_RETURN(const Buffer buffer, Written(call, call["buffer_index"]));
  KILN_ASSIGN_OR_RETURN(const Scope scope, ScopeIn(call));
  return call.schedule.SetScope(buffer, scope);
}

absl::Status StorageAlign(StepCall& call) {
  KILN_ASSIGN_OR_RETURN(const Buffer buffer, Written(call, call["buffer_index"]));
  return call.schedule.StorageAlign(buffer, {call.Int("axis"), call.Int("factor"), call.Int("offset")});
}

absl::Status TransformLayout(StepCall& call) {
  KILN_ASSIGN_OR_RETURN(const Buffer buffer, ReadOrWritten(call, call["buffer"]));
  const Lambda& lambda = std::get<Lambda>(call["index_map"]);
  IndexMap map;
  for (int axis = 0; axis < lambda.rank; ++axis) map.from.emplace_back(Spell(Index{axis}));
  for (const Argument& place : lambda.items) map.to.push_back(ToExpr(place, map.from));
  return call.schedule.TransformLayout(buffer, map);
}

}  // namespace kiln::tir::trace
