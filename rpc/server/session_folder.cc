#include "rpc/server/session_folder.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "runtime/os/os.h"

namespace kiln::rpc {
namespace {

constexpr std::string_view kPattern = "kiln-rpc-session-XXXXXX";

std::string Parent() {
  const char* chosen = std::getenv("TMPDIR");
  return chosen != nullptr && *chosen != 0 ? chosen : "/tmp";
}

bool FitsPattern(std::string_view name) {
  return name.size() == kPattern.size() && name.starts_with(kPattern.substr(0, kPattern.find('X')));
}

int RemoveEntry(const char* path, const struct stat* /*status*/, int /*kind*/, FTW* /*place*/) {
  std::remove(path);
  return 0;
}

}  // namespace

SessionFolder SessionFolder::TryToLock(const std::string& path) {
  Descriptor lock(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  struct stat status = {};
  const bool is_ours = lock.is_open() && flock(lock.number(), LOCK_EX | LOCK_NB) == 0 &&
                       runtime::os::ReadStatus(lock.number(), status) && status.st_uid == geteuid() &&
                       access(path.c_str(), F_OK) == 0;
  return {path, is_ours ? std::move(lock) : Descriptor()};
}

ffi::Result<SessionFolder> SessionFolder::Create() {
  // Until it is locked, another server may take it for abandoned.
  for (int attempt = 0; attempt < 10; ++attempt) {
    std::string path = Parent() + "/" + std::string(kPattern);
    if (mkdtemp(path.data()) == nullptr) return SystemFailure("cannot make a folder in " + Parent());
    if (SessionFolder folder = TryToLock(path); folder.lock_.is_open()) return folder;
    rmdir(path.c_str());
  }
  return ffi::Error{kKilnFileError, "cannot lock a folder in " + Parent() + "; set TMPDIR to a local file system"};
}

void SessionFolder::RemoveAbandoned() {
  DIR* listing = opendir(Parent().c_str());
  if (listing == nullptr) return;
  while (const dirent* entry = readdir(listing)) {
    if (FitsPattern(entry->d_name)) TryToLock(Parent() + "/" + entry->d_name);
  }
  closedir(listing);
}

SessionFolder::~SessionFolder() {
  if (lock_.is_open()) nftw(path_.c_str(), RemoveEntry, 16, FTW_DEPTH | FTW_PHYS);
}

bool SessionFolder::Enter() {
  const Descriptor lock = std::move(lock_);
  return fchdir(lock.number()) == 0;
}

}  // namespace kiln::rpc
