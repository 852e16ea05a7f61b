#include "tir/interpret/interpret.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/log/check.h"
#include "absl/status/status.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "ir/expr/array.h"
#include "ir/expr/expr.h"
#include "ir/node/status.h"
#include "tir/interpret/expr_translator.h"
#include "tir/interpret/machine.h"
#include "tir/interpret/scalar.h"
#include "tir/ir/empty_reductions.h"
#include "tir/ir/stmt.h"

namespace kiln::tir {
namespace interpreter {
namespace {

// Gives `memory` the shape that `extents` hold, and returns its number of elements.
int64_t Reshape(Memory& memory, absl::Span<const Register> extents) {
  int64_t size = 1;
  for (size_t axis = 0; axis < extents.size(); ++axis) {
    memory.shape[axis] = std::max<int64_t>(extents[axis]->integer, 0);
    size *= memory.shape[axis];
  }
  return size;
}

class StmtTranslator {
 public:
  // The steps of `stmt`, which may be null.
  static Steps Translate(Machine& machine, const Stmt& stmt) {
    StmtTranslator translator(machine);
    if (stmt) translator.Append(stmt);
    return std::move(translator.steps_);
  }

 private:
  explicit StmtTranslator(Machine& machine) : machine_(machine), exprs_(machine, steps_) {}

  void Append(const Stmt& stmt) {
    machine_.line = stmt.line();
    stmt.Visit([this](const auto& node) { this->AppendNode(node); });
  }

  void AppendNode(const Store& store) {
    const Register value = exprs_.Translate(store.value);
    Place place = exprs_.TranslatePlace(store.buffer, store.indices, store.mask);
    CHECK_EQ(store.value.dtype(), store.buffer->dtype.WithLanes(place.lanes)) << store.buffer->name;
    steps_.emplace_back([&machine = machine_, place = std::move(place), value] { return machine.Store(place, value); });
  }

  void AppendNode(const For& loop) {
    const Register extent = exprs_.Translate(loop.extent);
    Scalar* counter = machine_.NewRegister(1);
    machine_.Define(loop.var, counter);
    steps_.emplace_back([extent, counter, body = Translate(machine_, loop.body)] {
      for (counter->integer = 0; counter->integer < extent->integer; ++counter->integer) {
        if (!Run(body)) return false;
      }
      return true;
    });
  }

  void AppendNode(const Seq& seq) {
    for (const Stmt& stmt : seq.stmts) Append(stmt);
  }

  void AppendNode(const If& branch) {
    const Register condition = exprs_.Translate(branch.condition);
    steps_.emplace_back([condition, then_case = Translate(machine_, branch.then_case),
                         else_case = Translate(machine_, branch.else_case)] {
      return Run(condition->integer ? then_case : else_case);
    });
  }

  void AppendNode(const Bind& bind) { machine_.Define(bind.var, exprs_.Translate(bind.value)); }

  void AppendNode(const Allocate& allocate) {
    std::vector<Register> extents = exprs_.TranslateAll(allocate.buffer->shape);
    steps_.emplace_back([&memory = machine_.Define(allocate.buffer), extents = std::move(extents)] {
      const int64_t size = Reshape(memory, extents);
      memory.storage.resize(size * memory.buffer->dtype.bytes());
      memory.data = memory.storage.data();
      memory.written.assign(size, false);
      return true;
    });
  }

  void AppendNode(const Block& block) {
    const Register enabled = exprs_.Translate(block.predicate ? block.predicate : Expr(true));
    StmtTranslator inside(machine_);
    std::vector<Register> reduce_axes;
    for (const Axis& axis : block.axes) {
      const Register value = inside.exprs_.Translate(axis.binding);
      machine_.Define(axis.var, value);
      if (axis.kind == AxisKind::kReduce) reduce_axes.push_back(value);
    }
    if (block.init) {
      inside.steps_.emplace_back([reduce_axes, init = Translate(machine_, block.init)] {
        return std::ranges::any_of(reduce_axes, &Scalar::integer) || Run(init);
      });
    }
    inside.Append(block.body);
    steps_.emplace_back([enabled, body = std::move(inside.steps_)] { return !enabled->integer || Run(body); });
  }

  void AppendNode(const Assert& check) { exprs_.TranslateCheck(check.condition, check.message, check.details); }

  void AppendNode(const Prefetch&) {}
  void AppendNode(const Barrier&) {}
  void AppendNode(const AwaitCopies&) {}

  void AppendNode(const Invoke& invoke) {
    machine_.Fail(Error("cannot interpret the call of `", invoke.callee, "`: only kernels are interpreted"));
  }

  void AppendNode(const CallOut& call) { AppendNode(Invoke{call.callee}); }
  void AppendNode(const While&) { RefuseHostCode(While::kName); }
  void AppendNode(const Effect&) { RefuseHostCode(Effect::kName); }
  void AppendNode(const DeclareBuffer&) { RefuseHostCode(DeclareBuffer::kName); }

  void RefuseHostCode(std::string_view name) {
    machine_.Fail(Error("cannot interpret `", name, "`: only kernels are interpreted"));
  }

  Machine& machine_;
  Steps steps_;
  ExprTranslator exprs_;
};

absl::StatusOr<Memory*> DefineParameter(Machine& machine, const Buffer& param, const Array& array) {
  Steps steps;
  const std::vector<Register> extents = ExprTranslator(machine, steps).TranslateAll(param->shape);
  if (!machine.status().ok() || !Run(steps)) return machine.status();
  Memory& memory = machine.Define(param);
  if (Reshape(memory, extents) != array.size() || param->dtype != array.dtype()) {
    return Error("the parameter `", param->name, "` is ", param->dtype, "[", absl::StrJoin(memory.shape, ", "),
                 "], but was given ", array.dtype(), "[", absl::StrJoin(array.shape(), ", "), "]");
  }
  memory.data = array.data();
  return &memory;
}

absl::Status CheckWritten(const Memory& output) {
  int64_t position = std::ranges::find(output.written, false) - output.written.begin();
  if (position == std::ssize(output.written)) return absl::OkStatus();
  std::vector<int64_t> indices(output.shape.size());
  for (size_t axis = indices.size(); axis-- > 0; position /= output.shape[axis]) {
    indices[axis] = position % output.shape[axis];
  }
  return absl::InternalError(
      absl::StrCat("the output ", output.buffer->name, "[", absl::StrJoin(indices, ", "), "] is never written"));
}

}  // namespace
}  // namespace interpreter

absl::Status Interpret(const PrimFunc& kernel, absl::Span<const Array> buffers, absl::Span<const int64_t> scalars,
                       size_t fresh_outputs) {
  if (buffers.size() != kernel.params.size() || scalars.size() != kernel.scalars.size()) {
    return Error("`", kernel.name, "` takes ", kernel.params.size(), " buffers and ", kernel.scalars.size(),
                 " scalars, but was given ", buffers.size(), " and ", scalars.size());
  }
  interpreter::Machine machine;
  for (size_t i = 0; i < scalars.size(); ++i) {
    interpreter::Scalar* value = machine.NewRegister(1);
    *value = interpreter::Convert(kInt64, kernel.scalars[i].dtype(), {.integer = scalars[i]});
    machine.Define(kernel.scalars[i], value);
  }
  std::vector<const interpreter::Memory*> outputs;
  for (size_t i = 0; i < buffers.size(); ++i) {
    KILN_ASSIGN_OR_RETURN(interpreter::Memory * memory,
                          interpreter::DefineParameter(machine, kernel.params[i], buffers[i]));
    if (i + fresh_outputs < buffers.size()) continue;
    memory->written.assign(buffers[i].size(), false);
    outputs.push_back(memory);
  }
  const interpreter::Steps steps =
      interpreter::StmtTranslator::Translate(machine, InitializeEmptyReductions(kernel.body));
  if (machine.status().ok()) interpreter::Run(steps);
  KILN_RETURN_IF_ERROR(machine.status());
  for (const interpreter::Memory* output : outputs) KILN_RETURN_IF_ERROR(interpreter::CheckWritten(*output));
  return absl::OkStatus();
}

}  // namespace kiln::tir
