#pragma once

#include <memory>

#include "runtime/kiln_runtime.h"

namespace kiln::python {

struct Artifact {
  std::shared_ptr<KilnModel> model;
  std::shared_ptr<KilnThreadPool> pool;  // Null for the default one.
};

}  // namespace kiln::python
