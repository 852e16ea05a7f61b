#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <new>
#include <string>
#include <string_view>
#include <variant>

#include "ir/node/status.h"
#include "tools/kiln/arguments.h"
#include "tools/kiln/commands.h"
#include "tools/kiln/tvmc/tvmc.h"
#include "tools/kiln/usage.h"

namespace kiln::cli {
namespace {

// `bazel run` starts a program in its runfiles, but the user's paths are relative to the user's shell.
absl::Status EnterUsersDirectory() {
  const char* directory = std::getenv("BUILD_WORKING_DIRECTORY");
  if (directory == nullptr || chdir(directory) == 0) return absl::OkStatus();
  return Error("cannot enter ", directory, ": ", std::strerror(errno));
}

absl::Status ExecuteAndPrint(const Command& command) {
  try {
    KILN_ASSIGN_OR_RETURN(const std::string text,
                          std::visit([](const auto& chosen) { return Execute(chosen); }, command));
    if (!(std::cout << text << std::flush)) return Error("cannot write to stdout");
  } catch (const std::bad_alloc&) {
    return Error("out of memory");
  }
  return absl::OkStatus();
}

int Fail(const absl::Status& status) {
  std::cerr << "error: " << status.message() << "\n";
  if (absl::IsUnimplemented(status)) std::cerr << "note: this is a limit of Kiln; the model may well be valid\n";
  return kExitFailure;
}

int Main(const Command& command) {
  const absl::Status usage = std::visit([](const auto& chosen) { return CheckUsage(chosen); }, command);
  if (!usage.ok()) return ReportWrongUsage(usage.message());
  const absl::Status status = ExecuteAndPrint(command);
  return status.ok() ? kExitSuccess : Fail(status);
}

}  // namespace
}  // namespace kiln::cli

int main(int argc, char** argv) {
  // A closed pipe or a limit on file size is then a failed write, which is reported and cleaned up after.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

  if (const absl::Status entered = kiln::cli::EnterUsersDirectory(); !entered.ok()) return kiln::cli::Fail(entered);
  if (argc > 1 && argv[1] == std::string_view("tvmc")) return kiln::tvmc::Main({argv + 2, argv + argc});
  const std::variant<kiln::cli::Command, int> parsed = kiln::cli::ParseArguments(argc, argv);
  if (const int* exit_code = std::get_if<int>(&parsed)) return *exit_code;
  return kiln::cli::Main(*std::get_if<kiln::cli::Command>(&parsed));
}
