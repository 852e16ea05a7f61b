#pragma once

// Windows as an element of their image sees them: which of their taps land on it.

#include "relax/op/window.h"

namespace kiln::relax {

// As Window::Places without its checks or `ceil_mode`.
Shape WholePlaces(const Window& window, const Shape& image, const Shape& kernel);

// How many taps along each axis can land on one element. Without dilation, only one in `stride` can.
Shape CandidateTaps(const Window& window, const Shape& kernel);

struct Landing {
  te::Indices place;  // Of the window: (batch, spatial...).
  te::Indices tap;
  Expr exists;
};

// Of one of the CandidateTaps, on the `element` (batch, spatial..., any others).
Landing LandingOn(const te::Indices& element, const te::Indices& candidate, const Window& window, const Shape& kernel,
                  const Shape& places);

}  // namespace kiln::relax
