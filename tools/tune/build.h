#pragma once

#include <functional>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "rpc/server/child.h"
#include "rpc/transport/patience.h"

namespace kiln::tune {

// A compile in a process of its own, so that several can run at once, and any may crash or hang.
class Build {
 public:
  static absl::StatusOr<Build> Start(const std::function<absl::Status()>& compile, double timeout_seconds);

  absl::Status Finish(rpc::IsCancelled is_cancelled);

 private:
  Build(rpc::Child::Fork process, rpc::Deadline deadline) : process_(std::move(process)), deadline_(deadline) {}

  rpc::Child::Fork process_;
  rpc::Deadline deadline_;
};

}  // namespace kiln::tune
