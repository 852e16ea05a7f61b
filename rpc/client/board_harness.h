#pragma once

#include <memory>
#include <string>

#include "ffi/metadata.h"
#include "rpc/client/session.h"
#include "runtime/harness/harness.h"

namespace kiln::rpc {

// The model in a board's firmware, which must be the one that `model` describes.
ffi::Result<std::unique_ptr<runtime::Harness>> AttachToBoard(const std::shared_ptr<Session>& session,
                                                             const ffi::Metadata& model);

}  // namespace kiln::rpc
