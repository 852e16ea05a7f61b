#include "codegen/gpu/compile.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "codegen/gpu/kernel_printer.h"
#include "ir/expr/build.h"
#include "ir/node/status.h"
#include "ir/parallel/parallel_for.h"
#include "tir/ir/visit.h"

namespace kiln::codegen {
namespace {

bool HasChecks(const tir::PrimFunc& func) {
  bool found = false;
  tir::Walk(func.body, [&](const tir::Stmt& stmt) { found |= stmt.Is<tir::Assert>(); });
  tir::WalkExprs(func.body, [&](const Expr& expr) { found |= expr.Is<Checked>(); });
  return found && !func.entry;
}

// `launch` as a function of its own, with just the variables, buffers and scalars of `kernel` that it needs.
tir::PrimFunc Outline(const tir::PrimFunc& kernel, const tir::Stmt& launch) {
  tir::PrimFunc outlined = {kernel.name, {}, {}, launch};
  const std::vector<tir::Stmt> stmts = tir::Statements(kernel.body);
  std::vector<Var> needed = tir::FreeVars(launch);
  for (const tir::Stmt& stmt : std::views::reverse(stmts)) {
    const auto* bind = stmt.As<tir::Bind>();
    if (bind == nullptr || std::ranges::count(needed, bind->var) == 0) continue;
    outlined.body = tir::MakeSeq({stmt, outlined.body});
    std::ranges::copy(FreeVars(bind->value), std::back_inserter(needed));
  }
  absl::flat_hash_set<Buffer> accessed;
  for (const tir::Access& access : tir::Accesses(launch)) accessed.insert(access.buffer);
  std::ranges::copy_if(kernel.params, std::back_inserter(outlined.params),
                       [&](const Buffer& param) { return accessed.contains(param); });
  std::ranges::copy_if(kernel.scalars, std::back_inserter(outlined.scalars),
                       [&](const Var& scalar) { return std::ranges::count(needed, scalar) > 0; });
  return outlined;
}

}  // namespace

std::string GpuCode::Source() const {
  std::string source;
  for (const ffi::DeviceModule& module : program.modules)
    absl::StrAppend(&source, source.empty() ? "" : "\n", module.Find(ffi::kSourceImage)->bytes);
  return source;
}

GpuCode SplitAndPrint(absl::Span<const tir::PrimFunc> funcs, const GpuBackEnd& back_end, const GpuModel& gpu) {
  GpuCode code = {.program = {.device = back_end.device}};
  ffi::DeviceProgram& program = code.program;
  const bool has_checks = std::ranges::any_of(funcs, HasChecks);
  for (const tir::PrimFunc& func : funcs) {
    tir::PrimFunc& stub = code.host.emplace_back(func);
    if (func.entry) continue;
    stub.params.clear();
    stub.scalars.clear();
    absl::flat_hash_map<Buffer, Var> handles;
    for (const Buffer& param : func.params) stub.scalars.push_back(handles[param] = Var(param->name, kHandle));
    stub.scalars.insert(stub.scalars.end(), func.scalars.begin(), func.scalars.end());

    std::vector<tir::Stmt> stmts = tir::Statements(func.body);
    for (tir::Stmt& stmt : stmts) {
      if (!stmt.Is<tir::For>()) continue;
      const tir::PrimFunc launch = Outline(func, stmt);
      std::vector<Expr> args = {std::ssize(program.kernels), stmt.As<tir::For>()->extent};
      for (const Buffer& param : launch.params) args.push_back(handles.at(param));
      for (const Var& scalar : launch.scalars) args.push_back(MakeCast(kInt64, scalar));
      stmt = tir::Effect{MakeCall(Intrinsic::kLaunch, std::move(args))};

      if (program.kernels.size() % back_end.kernels_per_module == 0) {
        program.modules.push_back({{{std::string(ffi::kSourceImage), std::string(back_end.language.prelude)}}});
      }
      const std::string source = PrintKernel(launch, back_end.language, gpu, has_checks, program);
      program.modules.back().images[0].bytes += source;
    }
    stub.body = tir::MakeSeq(stmts);
  }
  return code;
}

absl::Status CompileModules(GpuCode& code, const GpuBackEnd& back_end, const Gpu& gpu, bool wants_listing) {
  if (back_end.compile == nullptr) return absl::OkStatus();
  std::vector<ffi::DeviceModule>& modules = code.program.modules;
  std::vector<absl::StatusOr<CompiledModule>> compiled(modules.size());
  ParallelFor(modules.size(), UsableCpus(), [&](size_t i, int /*worker*/) {
    compiled[i] = back_end.compile(modules[i].images[0].bytes, gpu, wants_listing);
  });
  for (size_t i = 0; i < modules.size(); ++i) {
    KILN_RETURN_IF_ERROR(WithContext(compiled[i].status(), "cannot compile for ", back_end.kind));
    modules[i].images.insert(modules[i].images.begin(), compiled[i]->images.begin(), compiled[i]->images.end());
    code.listing += compiled[i]->listing;
  }
  return absl::OkStatus();
}

}  // namespace kiln::codegen
