#include "relax/op/overlap.h"

#include <cstdint>

#include "ir/expr/build.h"

namespace kiln::relax {
namespace {

int64_t StepOfTaps(const Window& window, int axis) { return window.Dilation(axis) == 1 ? window.Stride(axis) : 1; }

}  // namespace

Shape WholePlaces(const Window& window, const Shape& image, const Shape& kernel) {
  Shape places;
  for (int axis = 0; axis < std::ssize(image); ++axis) {
    const Expr padded = image[axis] + window.Before(axis) + window.After(axis);
    places.push_back(FloorDiv(padded - window.Span(axis, kernel[axis]), window.Stride(axis)) + 1);
  }
  return places;
}

Shape CandidateTaps(const Window& window, const Shape& kernel) {
  Shape counts;
  for (int axis = 0; axis < std::ssize(kernel); ++axis)
    counts.push_back(CeilDiv(kernel[axis], StepOfTaps(window, axis)));
  return counts;
}

Landing LandingOn(const te::Indices& element, const te::Indices& candidate, const Window& window, const Shape& kernel,
                  const Shape& places) {
  Landing landing = {.place = {element[0]}, .exists = true};
  for (int axis = 0; axis < std::ssize(kernel); ++axis) {
    const int64_t step = StepOfTaps(window, axis);
    const Expr position = element[axis + 1] + window.Before(axis);
    const Expr tap = FloorMod(position, step) + candidate[axis] * step;
    const Expr origin = position - tap * window.Dilation(axis);
    const Expr place = FloorDiv(origin, window.Stride(axis));
    landing.tap.push_back(tap);
    landing.place.push_back(place);
    landing.exists = AllOf({landing.exists, tap < kernel[axis], Eq(FloorMod(origin, window.Stride(axis)), 0),
                            origin >= 0, place < places[axis]});
  }
  return landing;
}

}  // namespace kiln::relax
