#pragma once

#include <string>
#include <utility>

#include "ffi/error.h"
#include "rpc/transport/descriptor.h"

namespace kiln::rpc {

// A private folder in TMPDIR. It is locked while it lives, so one without a lock was left by a process that was killed.
class SessionFolder {
 public:
  static ffi::Result<SessionFolder> Create();
  static void RemoveAbandoned();

  SessionFolder(SessionFolder&&) = default;
  ~SessionFolder();

  const std::string& path() const { return path_; }

  // In the child of a fork: makes it the current folder, and leaves the lock to the parent.
  bool Enter();

 private:
  SessionFolder(std::string path, Descriptor lock) : path_(std::move(path)), lock_(std::move(lock)) {}

  static SessionFolder TryToLock(const std::string& path);

  std::string path_;
  Descriptor lock_;
};

}  // namespace kiln::rpc
