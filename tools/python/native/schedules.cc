// Schedules, whose steps all come from the table of tir/trace.

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <string>
#include <utility>
#include <vector>

#include "tir/ir/visit.h"
#include "tir/trace/apply.h"
#include "tir/trace/recording_schedule.h"
#include "tir/trace/step_table.h"
#include "tools/python/native/bindings.h"
#include "tools/python/native/errors.h"
#include "tools/python/native/modules.h"
#include "tools/python/native/objects.h"

namespace kiln::python {
namespace {

namespace trace = tir::trace;
using trace::Argument;
using trace::RecordingSchedule;

constexpr const char* kRefusal = "ScheduleError";

Argument ToArgument(nb::handle object);

std::vector<Argument> ToArguments(nb::handle objects) {
  std::vector<Argument> arguments;
  for (const nb::handle object : objects) arguments.push_back(ToArgument(object));
  return arguments;
}

Argument ToArgument(nb::handle object) {
  if (object.is_none()) return {};
  if (nb::isinstance<nb::bool_>(object)) return nb::cast<bool>(object);
  if (nb::isinstance<nb::float_>(object)) return nb::cast<double>(object);
  if (nb::isinstance<nb::int_>(object)) return *ToExpr(object).AsInt();
  if (nb::isinstance<nb::str>(object)) return nb::cast<std::string>(object);
  if (nb::isinstance<nb::tuple>(object)) return trace::List{ToArguments(object)};
  if (nb::isinstance<Argument>(object)) return nb::cast<Argument>(object);
  Raise("TypeError", absl::StrCat("a step cannot take a ", nb::inst_name(object).c_str()));
}

Argument MakeFormula(std::string_view symbol, const nb::tuple& operands) {
  constexpr std::pair<std::string_view, BinaryOp> kOperators[] = {{"+", BinaryOp::kAdd},
                                                                  {"-", BinaryOp::kSub},
                                                                  {"*", BinaryOp::kMul},
                                                                  {"//", BinaryOp::kFloorDiv},
                                                                  {"%", BinaryOp::kFloorMod}};
  for (const auto& [known, op] : kOperators) {
    if (known == symbol) return trace::Formula{op, ToArguments(operands)};
  }
  Raise("TypeError", absl::StrCat("a step's argument cannot use `", symbol, "`"));
}

std::vector<Argument> Apply(RecordingSchedule& schedule, std::string_view step, const nb::dict& given) {
  std::vector<Argument> positional;
  std::vector<std::pair<std::string, Argument>> keywords;
  for (const auto& [name, value] : given) {
    if (nb::cast<std::string_view>(name) == "*") {
      positional = ToArguments(value);
    } else {
      keywords.emplace_back(nb::cast<std::string>(name), ToArgument(value));
    }
  }
  const auto results = ValueOrRaise(schedule.Apply(step, std::move(positional), std::move(keywords)), kRefusal);
  return {results.begin(), results.end()};
}

std::string_view KindOf(const tir::For& loop) {
  switch (loop.kind) {
    case tir::LoopKind::kSerial: return "serial";
    case tir::LoopKind::kParallel: return "parallel";
    case tir::LoopKind::kUnrolled: return "unrolled";
    case tir::LoopKind::kVectorized: return "vectorized";
    case tir::LoopKind::kThread: break;
  }
  return loop.thread;
}

// (name, extent, kind) of a loop, (name, axes) of a block, or a sampled number.
nb::object Describe(const RecordingSchedule& schedule, const Argument& handle) {
  if (!handle.Is<trace::Result>()) Raise(kRefusal, "only what a step gave can be looked up");
  const auto referent = ValueOrRaise(schedule.Find(*handle.As<trace::Result>()), kRefusal);
  if (const auto* sample = std::get_if<trace::Sample>(&referent.subject)) {
    return sample->value ? nb::int_(*sample->value) : nb::none();
  }
  const auto* var = std::get_if<Var>(&referent.subject);
  const auto* name = std::get_if<std::string>(&referent.subject);
  nb::object found = name != nullptr ? nb::make_tuple(*name, nb::list()) : nb::none();
  const Module module = schedule.module();
  tir::Walk(KernelOf(module, referent.function).body, [&](const tir::Stmt& stmt) {
    if (const auto* loop = stmt.As<tir::For>(); loop != nullptr && var != nullptr && loop->var == *var) {
      found = nb::make_tuple(var->name(), ToPython(loop->extent), KindOf(*loop));
    } else if (const auto* block = stmt.As<tir::Block>(); block != nullptr && name != nullptr && block->name == *name) {
      nb::list axes;
      for (const tir::Axis& axis : block->axes) {
        const char* kind = axis.kind == tir::AxisKind::kReduce ? "reduce" : "spatial";
        axes.append(nb::make_tuple(axis.var.name(), ToPython(axis.extent), kind));
      }
      found = nb::make_tuple(*name, axes);
    }
  });
  return found;
}

}  // namespace

void BindSchedules(nb::module_& extension) {
  nb::class_<Argument>(extension, "Argument")
      .def_static("index", [](int axis) -> Argument { return trace::Index{axis}; })
      .def_static("formula", MakeFormula)
      .def_static("index_map",
                  [](int rank, const nb::tuple& items) -> Argument { return trace::Lambda{rank, ToArguments(items)}; });

  nb::class_<RecordingSchedule>(extension, "Schedule")
      .def(nb::new_(
          [](const Module& module, uint64_t seed) { return RecordingSchedule(tir::WithBlocks(module), seed); }))
      .def_static("steps",
                  [] {
                    std::vector<std::string_view> names;
                    for (const trace::StepDefinition& step : trace::StepDefinitions()) names.push_back(step.name);
                    return names;
                  })
      .def("copy", [](const RecordingSchedule& self) { return self; })
      .def("apply", Apply)
      .def("run", [](RecordingSchedule& self,
                     std::string text) { RaiseIfFailed(self.Run(script::Source("trace", std::move(text))), kRefusal); })
      .def("describe", Describe)
      .def("trace", [](const RecordingSchedule& self) { return PrintTrace(self.trace()); })
      .def("module", &RecordingSchedule::module);
}

}  // namespace kiln::python
