#include "tools/tune/cost_model.h"

#include <dlfcn.h>

#include <cmath>
#include <memory>
#include <utility>

#include "codegen/outside/library.h"
#include "codegen/outside/program.h"
#include "ir/node/status.h"
#include "xgboost/c_api.h"

namespace kiln::tune {
namespace {

// clang-format off
#define KILN_FOR_EACH_FUNCTION(X) \
  X(XGBGetLastError) X(XGBoosterCreate) X(XGBoosterFree) X(XGBoosterPredictFromDMatrix) X(XGBoosterSetParam) \
  X(XGBoosterUpdateOneIter) X(XGDMatrixCreateFromMat) X(XGDMatrixFree) X(XGDMatrixSetFloatInfo)
// clang-format on

constexpr int kTrees = 40;
// One thread, since others would go on spinning while the next candidates are timed.
constexpr std::pair<const char*, const char*> kParameters[] = {
    {"nthread", "1"}, {"verbosity", "0"}, {"max_depth", "5"}, {"eta", "0.25"}, {"objective", "reg:squarederror"}};
constexpr char kPrediction[] =
    R"({"type": 0, "training": false, "iteration_begin": 0, "iteration_end": 0, "strict_shape": false})";

struct Xgboost {
  absl::Status Check(int code) const { return code == 0 ? absl::OkStatus() : Error("XGBoost: ", XGBGetLastError()); }

#define KILN_DECLARE(name) decltype(&::name) name = nullptr;
  KILN_FOR_EACH_FUNCTION(KILN_DECLARE)
};

absl::StatusOr<Xgboost> Load() {
  KILN_ASSIGN_OR_RETURN(void* library,
                        codegen::Open({"KILN_XGBOOST",
                                       {codegen::Runfile("xgboost/lib"), "", codegen::Within("CONDA_PREFIX", "lib")},
                                       {"libxgboost.so.3", "libxgboost.so"},
                                       "cannot find XGBoost: install it, or set KILN_XGBOOST to its libxgboost.so"}));
  Xgboost api;
#define KILN_FIND(name)                                                   \
  api.name = reinterpret_cast<decltype(api.name)>(dlsym(library, #name)); \
  if (api.name == nullptr) return Error("the library that was found as XGBoost lacks " #name);
  KILN_FOR_EACH_FUNCTION(KILN_FIND)
  return api;
}

const absl::StatusOr<Xgboost>& Loaded() {
  static const absl::StatusOr<Xgboost> api = Load();
  return api;
}

using Handle = std::unique_ptr<void, int (*)(void*)>;

absl::StatusOr<Handle> MatrixOf(const Xgboost& api, const Features& rows) {
  std::vector<float> values;
  for (const std::vector<float>& row : rows) values.insert(values.end(), row.begin(), row.end());
  DMatrixHandle matrix = nullptr;
  KILN_RETURN_IF_ERROR(api.Check(api.XGDMatrixCreateFromMat(values.data(), rows.size(), rows[0].size(), NAN, &matrix)));
  return Handle(matrix, api.XGDMatrixFree);
}

}  // namespace

absl::Status FindCostModel() { return Loaded().status(); }

absl::StatusOr<std::vector<float>> Predict(const Features& known, const std::vector<float>& labels,
                                           const Features& unknown) {
  KILN_RETURN_IF_ERROR(FindCostModel());
  const Xgboost& api = *Loaded();
  KILN_ASSIGN_OR_RETURN(const Handle training, MatrixOf(api, known));
  KILN_ASSIGN_OR_RETURN(const Handle asked, MatrixOf(api, unknown));
  KILN_RETURN_IF_ERROR(api.Check(api.XGDMatrixSetFloatInfo(training.get(), "label", labels.data(), labels.size())));

  DMatrixHandle cached[] = {training.get()};
  BoosterHandle created = nullptr;
  KILN_RETURN_IF_ERROR(api.Check(api.XGBoosterCreate(cached, 1, &created)));
  const Handle booster(created, api.XGBoosterFree);
  for (const auto& [name, value] : kParameters) {
    KILN_RETURN_IF_ERROR(api.Check(api.XGBoosterSetParam(booster.get(), name, value)));
  }
  for (int tree = 0; tree < kTrees; ++tree) {
    KILN_RETURN_IF_ERROR(api.Check(api.XGBoosterUpdateOneIter(booster.get(), tree, training.get())));
  }

  const bst_ulong* shape = nullptr;
  bst_ulong rank = 0;
  const float* guesses = nullptr;
  KILN_RETURN_IF_ERROR(
      api.Check(api.XGBoosterPredictFromDMatrix(booster.get(), asked.get(), kPrediction, &shape, &rank, &guesses)));
  return std::vector(guesses, guesses + shape[0]);
}

}  // namespace kiln::tune
