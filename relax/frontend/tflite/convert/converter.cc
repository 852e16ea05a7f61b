#include "relax/frontend/tflite/convert/converter.h"

#include <algorithm>

namespace kiln::relax::tflite {

const Converter* FindConverter(std::string_view type) {
  for (const absl::Span<const Converter> family :
       {ActivationConverters(), ArithmeticConverters(), ControlConverters(), IndexConverters(), LayerConverters(),
        ReduceConverters(), ResizeConverters(), SequenceConverters(), ShapeConverters()}) {
    if (const auto* found = std::ranges::find(family, type, &Converter::type); found != family.end()) return found;
  }
  return nullptr;
}

}  // namespace kiln::relax::tflite
