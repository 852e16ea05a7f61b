#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/kiln_runtime.h"
#include "tools/python/native/bindings.h"

namespace kiln::python {

// Runs one entry of a model for any number of threads, each in a session of its own. The GIL guards its members.
class Runner {
 public:
  // `pool` is null for the default one.
  Runner(std::shared_ptr<KilnModel> model, std::shared_ptr<KilnThreadPool> pool, std::string entry);
  Runner(const Runner&) = delete;

  // `outputs` is empty, or has a tensor or None for each. Gives the only output, or else a tuple.
  //
  // `host(name, inputs, outputs, sizes)` serves the model's calls. It gets copies, so that nothing in Python can
  // outlive a session's memory or write to mapped weights.
  nb::object Run(const nb::tuple& inputs, const nb::tuple& outputs, nb::handle host);

 private:
  using Session = std::unique_ptr<KilnSession, void (*)(KilnSession*)>;

  Session TakeSession();

  std::shared_ptr<KilnModel> model_;
  std::shared_ptr<KilnThreadPool> pool_;
  std::string entry_;
  std::vector<Session> idle_;
};

}  // namespace kiln::python
