// The steps that change no loop and no access: annotations, names and prefetches.

#include <string>
#include <utility>
#include <vector>

#include "ir/node/status.h"
#include "tir/schedule/schedule.h"
#include "tir/schedule/site.h"

namespace kiln::tir {
namespace {

template <class T>
T Annotated(T node, const Annotation& annotation) {
  std::erase_if(node.annotations, [&](const Annotation& old) { return old.key == annotation.key; });
  if (!annotation.value.empty()) node.annotations.push_back(annotation);
  return node;
}

}  // namespace

absl::Status Schedule::Annotate(const Var& loop, const Annotation& annotation) {
  KILN_ASSIGN_OR_RETURN(const Site site, FindLoop(func_, loop));
  func_.body = Replace(func_.body, site.stmt, Annotated(site.loop(), annotation));
  return absl::OkStatus();
}

absl::Status Schedule::Annotate(std::string_view block, const Annotation& annotation) {
  KILN_ASSIGN_OR_RETURN(const Site site, FindBlock(func_, block));
  func_.body = Replace(func_.body, site.stmt, Annotated(site.block(), annotation));
  return absl::OkStatus();
}

absl::Status Schedule::Annotate(const Annotation& annotation) {
  func_ = Annotated(func_, annotation);
  return absl::OkStatus();
}

absl::Status Schedule::Rename(std::string_view block, std::string name) {
  KILN_ASSIGN_OR_RETURN(const Site site, FindBlock(func_, block));
  if (name != block && UnusedBlockName(func_, name) != name) return Error("there is a block `", name, "` already");
  Block renamed = site.block();
  renamed.name = std::move(name);
  func_.body = Replace(func_.body, site.stmt, renamed);
  return absl::OkStatus();
}

absl::Status Schedule::PrefetchAt(const Var& loop, const Buffer& buffer, std::vector<Expr> indices) {
  KILN_ASSIGN_OR_RETURN(const Site site, FindLoop(func_, loop));
  For changed = site.loop();
  if (changed.kind == LoopKind::kVectorized) return Error("cannot prefetch in the vectorized loop `", loop.name(), "`");
  if (!ReadsOrWrites(func_.body, buffer) || Allocates(changed.body, buffer) ||
      static_cast<int>(indices.size()) != buffer.rank()) {
    return Error("cannot prefetch `", buffer->name, "`: it must be used, come from outside `", loop.name(),
                 "`, and have as many indices");
  }
  changed.body = MakeSeq({Prefetch{buffer, std::move(indices)}, changed.body});
  func_.body = Replace(func_.body, site.stmt, changed);
  return absl::OkStatus();
}

}  // namespace kiln::tir
