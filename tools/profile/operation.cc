#include "tools/profile/operation.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "ir/node/status.h"
#include "ir/script/parse.h"
#include "relax/gradient/gradient.h"
#include "relax/host/describe_entry.h"
#include "relax/ir/core_ops.h"
#include "tools/driver/pipeline.h"
#include "tools/profile/families.h"
#include "tools/run/gather_inputs.h"

namespace kiln::profile {
namespace {

constexpr size_t kColumns = 100;

struct Family {
  std::string_view name;
  void (*write)(Settings&, Draft&);
};

constexpr Family kFamilies[] = {
    {"gemm", WriteGemm},
    {"grouped_gemm", WriteGroupedGemm},
    {"gemm_gemm", WriteGemmGemm},
    {"contraction", WriteContraction},
    {"conv", WriteConv},
    {"pool", WritePool},
    {"im2col", WriteImageToColumn},
    {"col2im", WriteColumnToImage},
    {"batch_norm", WriteBatchNorm},
    {"layer_norm", WriteLayerNorm},
    {"group_norm", WriteGroupNorm},
    {"softmax", WriteSoftmax},
    {"reduce", WriteReduce},
    {"transpose", WriteTranspose},
};

absl::StatusOr<relax::Function> GraphOf(const Draft& draft) {
  const absl::StatusOr<Module> module =
      script::ParseModule(script::Source("script", draft.Script()), driver::Dialects(), {});
  if (!module.ok()) {
    // The user has not seen the script, so its place and line would say nothing.
    const std::string_view message = module.status().message();
    return Error(message.substr(0, message.find('\n')).substr(message.find(' ') + 1));
  }
  const relax::Function& forward = *module->Find<relax::Function>("main");
  if (draft.Variables().empty()) return forward;
  KILN_ASSIGN_OR_RETURN(relax::Function backward, relax::Differentiate(forward, draft.Variables(), 0));
  backward.name = forward.name;
  backward.results.erase(backward.results.begin());
  return RemoveDeadBindings(std::move(backward));
}

}  // namespace

absl::StatusOr<relax::Function> Operation::WithWeights() const {
  relax::Function bound = graph;
  const auto is_constant = [&](const relax::Value& param) { return std::ranges::count(constants, param->name) > 0; };
  relax::Function weights = {.params = graph.params};
  std::erase_if(weights.params, std::not_fn(is_constant));
  std::erase_if(bound.params, is_constant);
  KILN_ASSIGN_OR_RETURN(const run::GatheredInputs random,
                        run::GatherInputs(relax::DescribeSignature(weights).inputs, {}));
  for (size_t i = 0; i < weights.params.size(); ++i) {
    bound.bindings.insert(bound.bindings.begin(),
                          {relax::Constant{*random.values[i].array()}, {}, {weights.params[i]}});
  }
  return bound;
}

absl::StatusOr<Operation> MakeOperation(std::string_view name, absl::Span<const std::string> words) {
  const Family* family =
      std::ranges::find(kFamilies, absl::StrReplaceAll(absl::AsciiStrToLower(name), {{"-", "_"}}), &Family::name);
  if (family == std::end(kFamilies)) {
    return Error("there is no operation `", absl::Utf8SafeCHexEscape(name), "`, only ",
                 absl::StrJoin(OperationNames(), ", "));
  }
  Settings settings(words);
  Draft draft(settings);
  family->write(settings, draft);
  KILN_RETURN_IF_ERROR(WithContext(settings.Finish(), family->name));
  absl::StatusOr<relax::Function> graph = GraphOf(draft);
  KILN_RETURN_IF_ERROR(WithContext(graph.status(), family->name));
  return Operation{absl::StrCat(family->name, " ", absl::StrJoin(settings.values(), " ")), *std::move(graph),
                   draft.Constants()};
}

std::vector<std::string_view> OperationNames() {
  std::vector<std::string_view> names;
  for (const Family& family : kFamilies) names.push_back(family.name);
  return names;
}

std::string DescribeOperations() {
  std::string text = "OPERATIONS:\n  N, LIST and TEXT must be given. Otherwise the first value is the default.\n";
  for (const Family& family : kFamilies) {
    Settings settings({});
    Draft draft(settings);
    family.write(settings, draft);
    std::string line = absl::StrFormat("  %-13s", family.name);
    const size_t indent = line.size();
    for (const std::string& form : settings.forms()) {
      if (line.size() + form.size() >= kColumns)
        absl::StrAppend(&text, std::exchange(line, std::string(indent, ' ')), "\n");
      absl::StrAppend(&line, " ", form);
    }
    absl::StrAppend(&text, line, "\n");
  }
  return text;
}

}  // namespace kiln::profile
