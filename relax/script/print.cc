#include "relax/script/print.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "ir/expr/print.h"
#include "relax/ir/core_ops.h"
#include "relax/ir/host_ops.h"
#include "relax/ir/region.h"
#include "relax/op/elementwise.h"
#include "relax/op/movement.h"
#include "relax/op/table.h"
#include "relax/script/constants.h"
#include "relax/script/function_names.h"

namespace kiln::relax {
namespace {

using Texts = std::vector<std::string>;

std::string Join(const Texts& items) { return absl::StrJoin(items, ", "); }
std::string List(const Texts& items) { return absl::StrCat("[", Join(items), "]"); }
std::string Tuple(const Texts& items) { return absl::StrCat("(", Join(items), items.size() == 1 ? ",)" : ")"); }
std::string Dictionary(const Texts& items) { return absl::StrCat("{", Join(items), "}"); }

const Array* LargeConstantOf(const Binding& binding) {
  const auto* constant = binding.op.As<Constant>();
  return constant != nullptr && !SpellConstant(constant->value) ? &constant->value : nullptr;
}

Values ResultsOf(const Function& function) {
  Values values;
  for (const Result& result : function.results) values.push_back(result.value);
  return values;
}

std::string PlaceText(const Place& place) {
  switch (place.kind) {
    case Place::Kind::kView: return "view()";
    case Place::Kind::kSlot: return absl::StrCat("slot(", place.index, ")");
    case Place::Kind::kResult: return absl::StrCat("result(", place.index, ")");
    case Place::Kind::kWeight: return absl::StrCat("weight(", place.index, ")");
    case Place::Kind::kBlock: return "block()";
  }
  LOG(FATAL) << "unknown place";
}

// Whether the call spells out the type of this output, so that an annotation would only repeat it.
bool ShowsType(const Binding& binding, size_t output) {
  const TensorType& type = binding.outputs[output].type();
  if (const auto* call = binding.op.As<CallTir>()) return call->outputs[output] == type;
  if (const auto* call = binding.op.As<CallPacked>()) return call->outputs[output] == type;
  return binding.op.Is<MatchCast>() || (binding.op.Is<Constant>() && LargeConstantOf(binding) == nullptr);
}

// The builder names a value after its operator, which says little where that is one of many functions.
std::string_view HintFor(const Binding& binding, const Value& output) {
  if (output->name != Elementwise::kName && output->name != CallTir::kName) return output->name;
  if (const auto* call = binding.op.As<CallTir>()) return call->kernel;
  const auto* elementwise = binding.op.As<Elementwise>();
  if (elementwise != nullptr) return NameOf(elementwise->fn);
  return output->name;
}

class Printer {
 public:
  // `constants` counts the large ones of a module.
  explicit Printer(int64_t& constants) : constants_(constants) {}

  std::string Print(const Function& function) && {
    Texts params;
    for (const Value& param : function.params) params.push_back(Declaration(param));
    for (const Symbol& symbol : function.symbols) Declare(symbol, /*with_bounds=*/true);
    PrintBody(function);
    PrintReturn(function);
    Texts types;
    for (const Result& result : function.results) types.push_back(Text(result.value.value_type()));
    const Texts attributes = Attributes(function);
    return absl::StrCat("@R.function\ndef ", FunctionIdentifier(function.name), "(", Join(params), ") -> ",
                        types.size() == 1 ? types[0] : absl::StrCat("R.Tuple(", Join(types), ")"), ":\n",
                        attributes.empty() ? "" : absl::StrCat("    R.func_attr(", Dictionary(attributes), ")\n"),
                        text_);
  }

 private:
  template <class... Pieces>
  void Line(const Pieces&... pieces) {
    absl::StrAppend(&text_, std::string(4 * depth_, ' '), pieces..., "\n");
  }

  template <class T>
  std::string Text(const T& field) {
    return PrintAttribute(ToAttribute(field), names_);
  }

  // A region uses what it captures under the name that it has outside.
  std::string Name(const Value& value) {
    const auto captured = captures_.find(value);
    return captured != captures_.end() ? captured->second : names_.NameOf(value.address(), value->name);
  }

  Texts Names(const Values& values) {
    Texts names;
    for (const Value& value : values) names.push_back(Name(value));
    return names;
  }

  std::string Declaration(const Value& param) {
    const std::string name = Name(param);
    return absl::StrCat(name, ": ", Text(param.value_type()));
  }

  // `type @ place`, or as much of it as is not known otherwise.
  std::string Annotation(const Binding& binding, size_t output) {
    Texts parts;
    if (!ShowsType(binding, output)) parts.push_back(Text(binding.outputs[output].value_type()));
    if (!binding.places.empty()) parts.push_back("R.memory." + PlaceText(binding.places[output]));
    return absl::StrJoin(parts, " @ ");
  }

  // The names that callers see, where identifiers cannot say them, and the bounds of symbols.
  Texts Attributes(const Function& function) {
    Texts attributes;
    const auto add = [&](std::string_view key, const std::string& value) {
      if (value != "{}") attributes.push_back(absl::StrCat("\"", key, "\": ", value));
    };
    Texts inputs, outputs, symbols;
    for (const Value& param : function.params) inputs.push_back(param->name);
    bool are_outputs_named = false;
    for (const Result& result : function.results) {
      are_outputs_named |= result.name != absl::StrCat("output_", outputs.size());
      outputs.push_back(result.name);
    }
    for (const Symbol& symbol : function.symbols) {
      const std::string identifier = names_.NameOf(symbol.var);
      if (identifier != symbol.var.name())
        symbols.push_back(absl::StrCat(Text(identifier), ": ", Text(symbol.var.name())));
    }
    if (FunctionIdentifier(function.name) != function.name) add("global_symbol", Text(function.name));
    if (inputs != Names(function.params)) add("input_names", Text(inputs));
    if (are_outputs_named) add("output_names", Text(outputs));
    add("symbol_names", Dictionary(symbols));
    add("tir_var_lower_bound", Dictionary(lower_bounds_));
    add("tir_var_upper_bound", Dictionary(upper_bounds_));
    return attributes;
  }

  // Only parameters and R.match_cast check bounds. Those of other symbols follow from what defines them.
  void Declare(const Symbol& symbol, bool with_bounds) {
    const std::string name = names_.NameOf(symbol.var);
    Line(name, " = T.int64()");
    const auto& [min, max] = symbol.bounds;
    if (with_bounds && min.value_or(0) > 0) lower_bounds_.push_back(absl::StrCat(Text(name), ": ", *min));
    if (with_bounds && max) upper_bounds_.push_back(absl::StrCat(Text(name), ": ", *max));
  }

  void PrintBody(const Function& function) {
    if (!function.slots.empty()) Line("R.memory.slots(", PrintExprs(function.slots, names_), ")");
    Texts sources;
    for (const Binding& binding : function.bindings) {
      if (binding.sources != sources) {
        sources = binding.sources;
        Texts quoted;
        for (const std::string& source : sources) quoted.push_back(Text(source));
        Line("R.sources(", Join(quoted), ")");
      }
      PrintBinding(binding);
    }
  }

  void PrintReturn(const Function& function) {
    const Texts results = Names(ResultsOf(function));
    Line("return ", results.size() == 1 ? results[0] : Tuple(results));
  }

  // Declares what needs a line of its own, and gives what stands before the `=`.
  Texts PrintTargets(const Binding& binding) {
    Texts targets;
    for (const Value& input : binding.inputs) {
      if (input.is_state() && binding.op.Is<CallTir>()) targets.push_back(Name(input));
    }
    for (const Symbol& symbol : binding.symbols) {
      binding.outputs.empty() ? targets.push_back(names_.NameOf(symbol.var))
                              : Declare(symbol, binding.op.Is<MatchCast>());
    }
    const bool fits_one_line = targets.empty() && binding.outputs.size() == 1 && !binding.op.Is<If>();
    for (size_t i = 0; i < binding.outputs.size(); ++i) {
      const Value& output = binding.outputs[i];
      std::string& target = targets.emplace_back(names_.NameOf(output.address(), HintFor(binding, output)));
      const std::string annotation = Annotation(binding, i);
      if (annotation.empty()) continue;
      fits_one_line ? absl::StrAppend(&target, ": ", annotation) : Line(target, ": ", annotation);
    }
    return targets;
  }

  void PrintBinding(const Binding& binding) {
    const Texts targets = PrintTargets(binding);
    const std::string assignment = targets.empty() ? "" : Join(targets) + " = ";
    for (const Function& region : binding.regions) {
      for (size_t i = OwnParamCount(binding); i < region.params.size(); ++i) {
        captures_.emplace(region.params[i], Name(binding.inputs[i]));
      }
    }
    if (const auto* branch = binding.op.As<If>()) {
      Line("if ", Text(branch->condition), ":");
      PrintBranch(binding.regions[0], assignment);
      Line("else:");
      PrintBranch(binding.regions[1], assignment);
    } else {
      Line(assignment, binding.op.Is<Loop>() ? PrintLoopBody(binding) : CallText(binding));
    }
  }

  void PrintBranch(const Function& branch, const std::string& assignment) {
    ++depth_;
    PrintBody(branch);
    if (!assignment.empty()) Line(assignment, Join(Names(ResultsOf(branch))));
    if (assignment.empty() && branch.bindings.empty()) Line("pass");
    --depth_;
  }

  // As a local function of the index and the carried values. Gives the call that runs it.
  std::string PrintLoopBody(const Binding& binding) {
    const Loop& loop = *binding.op.As<Loop>();
    const Function& body = binding.regions[0];
    const std::string name = names_.NameOf(&body, "body");
    Texts params = {names_.NameOf(loop.index) + ": T.int64"};
    for (int i = 0; i < loop.carried; ++i) params.push_back(Declaration(body.params[i]));
    Line("def ", name, "(", Join(params), "):");
    ++depth_;
    for (size_t i = 1; i <= loop.varying.size(); ++i) Declare(body.symbols[i], /*with_bounds=*/false);
    PrintBody(body);
    PrintReturn(body);
    --depth_;
    Texts arguments = {name, Tuple(Names({binding.inputs.begin(), binding.inputs.begin() + loop.carried}))};
    if (loop.trip_count) arguments.push_back("trip_count=" + Text(loop.trip_count));
    if (loop.conditional) arguments.emplace_back("conditional=True");
    return absl::StrCat("R.loop(", Join(arguments), ")");
  }

  std::string CallText(const Binding& binding) {
    const Op& op = binding.op;
    if (const auto* constant = op.As<Constant>()) {
      const std::optional<std::string> literal = SpellConstant(constant->value);
      return literal ? absl::StrCat("R.const(", *literal, ")")
                     : absl::StrCat(R"(metadata["relax.expr.Constant"][)", constants_++, "]");
    }
    if (const auto* call = op.As<CallTir>()) {
      return KernelCallText(binding, "Module." + FunctionIdentifier(call->kernel), call->scalars, call->outputs);
    }
    if (const auto* call = op.As<CallPacked>()) {
      return KernelCallText(binding, Text(call->function), call->scalars, call->outputs);
    }
    Texts arguments = Names(binding.inputs);
    if (op.Is<Concat>()) arguments = {Tuple(arguments)};
    if (const auto* check = op.As<Check>()) {
      arguments = {Text(check->condition), "format=" + Text(check->message)};
      if (!check->details.empty()) arguments.insert(arguments.begin() + 1, Text(check->details));
    } else if (const auto* reshape = op.As<Reshape>()) {
      arguments.push_back(absl::StrCat("R.shape(", Text(reshape->shape), ")"));
    } else if (op.Is<MatchCast>()) {
      arguments.push_back(Text(binding.outputs[0].type()));
    } else if (!op.Is<Elementwise>()) {
      AddKeywords(op, arguments);
    }
    return absl::StrCat("R.", ScriptNameOf(binding), "(", Join(arguments), ")");
  }

  // Defaults are left out, but for what a reader would miss: an axis, and the word that says what the operator does.
  void AddKeywords(const Op& op, Texts& arguments) {
    const auto attributes = FlatAttributes(op);
    const auto defaults = FlatAttributes(*DefaultOp(op.name()));
    for (size_t i = 0; i < attributes.size(); ++i) {
      const auto& [name, value] = attributes[i];
      const bool is_key = name == "axis" || (i == 0 && std::holds_alternative<std::string>(value.value));
      if (is_key || value != defaults[i].second) {
        arguments.push_back(absl::StrCat(name, "=", PrintAttribute(value, names_)));
      }
    }
  }

  // As in TVM, a kernel's call gives back the state that it writes.
  std::string KernelCallText(const Binding& binding, const std::string& callee, const std::vector<Expr>& scalars,
                             const Types& outputs) {
    Texts types;
    std::vector<int> in_place;
    for (int i = 0; i < std::ssize(binding.inputs) && binding.op.Is<CallTir>(); ++i) {
      if (!binding.inputs[i].is_state()) continue;
      types.push_back(Text(binding.inputs[i].value_type()));
      in_place.push_back(i);
    }
    for (const TensorType& output : outputs) types.push_back(Text(output));
    Texts arguments = {callee, Tuple(Names(binding.inputs))};
    if (!in_place.empty()) {
      in_place.resize(types.size(), -1);
      arguments.push_back("inplace_indices=" + Text(in_place));
    }
    arguments.push_back("out_ty=" + (types.size() == 1 ? types[0] : List(types)));
    if (!scalars.empty()) arguments.push_back("tir_vars=" + Text(scalars));
    return absl::StrCat("R.", binding.op.name(), in_place.empty() ? "(" : "_inplace(", Join(arguments), ")");
  }

  int64_t& constants_;
  NameTable names_;
  absl::flat_hash_map<Value, std::string> captures_;
  Texts lower_bounds_, upper_bounds_;
  std::string text_;
  size_t depth_ = 1;
};

}  // namespace

std::string PrintFunction(const Function& function) {
  int64_t constants = 0;
  return Printer(constants).Print(function);
}

std::vector<std::string> PrintFunctions(const Module& module) {
  Texts texts;
  int64_t constants = 0;
  for (const Function* function : module.All<Function>()) texts.push_back(Printer(constants).Print(*function));
  return texts;
}

std::vector<Array> LargeConstants(const Module& module) {
  std::vector<Array> constants;
  for (const Function* function : module.All<Function>()) {
    ForEachBinding(*function, [&](const Binding& binding) {
      if (const Array* constant = LargeConstantOf(binding)) constants.push_back(*constant);
    });
  }
  return constants;
}

}  // namespace kiln::relax
