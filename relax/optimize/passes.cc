#include "relax/optimize/passes.h"

#include <vector>

#include "relax/ir/pass.h"
#include "relax/optimize/absorb_padding.h"
#include "relax/optimize/fold_channel_scales.h"
#include "relax/optimize/move_matmul_scales.h"
#include "relax/optimize/move_reshapes.h"
#include "relax/optimize/propagate_layout.h"
#include "relax/optimize/recognize_activations.h"
#include "relax/optimize/recognize_layer_norm.h"
#include "relax/optimize/reduce_strength.h"
#include "relax/optimize/remove_identities.h"
#include "relax/optimize/round_factors.h"
#include "relax/optimize/use_winograd.h"
#include "relax/transform/fold_constants.h"
#include "relax/transform/share_subexpressions.h"

namespace kiln::relax {

std::vector<Pass> OptimizationPasses(Evaluator& evaluator, bool strict_math) {
  const Pass fold = FoldConstantsPass(evaluator);
  const Pass share = FunctionPass("share-subexpressions", ShareSubexpressions);
  std::vector<Pass> passes = {
      fold,
      FunctionPass("remove-identities", RemoveIdentities),
      FunctionPass("propagate-layout", PropagateLayout),
      FunctionPass("absorb-padding", AbsorbPadding),
      share,
      FunctionPass("move-reshapes", MoveReshapes),
      fold,
  };
  if (strict_math) return passes;
  passes.insert(passes.end(), {
                                  FunctionPass("reduce-strength", ReduceStrength),
                                  fold,
                                  share,
                                  FunctionPass("recognize-layer-norm", RecognizeLayerNorm),
                                  FunctionPass("recognize-activations", RecognizeActivations),
                                  FunctionPass("fold-channel-scales", FoldChannelScales),
                                  FunctionPass("move-matmul-scales", MoveMatmulScales),
                                  fold,
                                  FunctionPass("use-winograd", UseWinograd),
                                  FunctionPass("round-factors", RoundFactors),
                                  share,
                                  fold,
                              });
  return passes;
}

}  // namespace kiln::relax
