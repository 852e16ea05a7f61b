#include "codegen/outside/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "ir/node/status.h"

namespace kiln::codegen {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestMessage = 4000;

// Unlike a pipe, it never fills up.
class MemoryFile {
 public:
  MemoryFile() : descriptor_(memfd_create("kiln", MFD_CLOEXEC)) {}
  MemoryFile(const MemoryFile&) = delete;
  MemoryFile& operator=(const MemoryFile&) = delete;
  ~MemoryFile() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int descriptor() const { return descriptor_; }

  bool Fill(std::string_view bytes) const {
    for (size_t done = 0; done < bytes.size();) {
      const ssize_t written = pwrite(descriptor_, bytes.data() + done, bytes.size() - done, static_cast<off_t>(done));
      if (written <= 0) return false;
      done += written;
    }
    return descriptor_ >= 0;
  }

  std::string Contents() const {
    std::string bytes;
    std::array<char, 1 << 16> piece;
    for (ssize_t count = 0; (count = pread(descriptor_, piece.data(), piece.size(), std::ssize(bytes))) > 0;) {
      bytes.append(piece.data(), count);
    }
    return bytes;
  }

 private:
  int descriptor_;
};

absl::StatusOr<std::string> Find(const OutsideProgram& program) {
  const auto can_run = [](const fs::path& path) { return access(path.c_str(), X_OK) == 0; };
  if (const char* chosen = std::getenv(program.variable); chosen != nullptr && *chosen != '\0') {
    if (can_run(chosen)) return std::string(chosen);
    return Error(program.variable, " is ", chosen, ", which is not a program");
  }
  if (const fs::path built = Runfile(program.runfile); can_run(built)) return built.string();
  const char* folders = std::getenv("PATH");
  for (const std::string& name : program.names) {
    for (const std::string_view folder : absl::StrSplit(folders != nullptr ? folders : "", ':', absl::SkipEmpty())) {
      if (const fs::path path = fs::path(folder) / name; can_run(path)) return path.string();
    }
  }
  return Error("cannot find `", program.names[0], "`: ", program.advice, ", or set ", program.variable, " to its path");
}

}  // namespace

const OutsideProgram& Clang() {
  static const OutsideProgram clang = {"KILN_CLANG",
                                       "toolchain/bin/clang",
                                       {"clang", "amdclang", "clang-21", "clang-20", "clang-19"},
                                       "install clang and lld, of version 19 or later"};
  return clang;
}

absl::StatusOr<std::string> Run(const OutsideProgram& program, const std::vector<std::string>& arguments,
                                std::string_view input) {
  KILN_ASSIGN_OR_RETURN(const std::string path, Find(program));
  const std::array<MemoryFile, 3> streams;
  if (!streams[0].Fill(input) || !streams[1].Fill("") || !streams[2].Fill("")) {
    return Error("cannot run ", path, ": ", std::strerror(errno));
  }
  std::vector<char*> words = {const_cast<char*>(path.c_str())};
  for (const std::string& argument : arguments) words.push_back(const_cast<char*>(argument.c_str()));
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int i = 0; i < std::ssize(streams); ++i) posix_spawn_file_actions_adddup2(&actions, streams[i].descriptor(), i);
  pid_t child = 0;
  const int failure = posix_spawn(&child, path.c_str(), &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return Error("cannot run ", path, ": ", std::strerror(failure));
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  if (status == 0) return streams[1].Contents();
  const std::string printed = (streams[2].Contents() + streams[1].Contents()).substr(0, kLongestMessage);
  return Error(path, " failed: ", absl::StripAsciiWhitespace(printed), "\nIf it is too old, ", program.advice,
               ", or set ", program.variable, " to another.");
}

fs::path Runfile(std::string_view path) {
  std::error_code unknown;
  return fs::path(fs::read_symlink("/proc/self/exe", unknown).string() + ".runfiles") / path;
}

}  // namespace kiln::codegen
