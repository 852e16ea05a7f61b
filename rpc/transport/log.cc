#include "rpc/transport/log.h"

#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "rpc/wire/messages.h"
#include "runtime/os/mapped_file.h"

namespace kiln::rpc {

void Log(const std::string& text) {
  const time_t now = time(nullptr);
  tm parts = {};
  char stamp[32] = "";
  strftime(stamp, sizeof stamp, "%FT%TZ ", gmtime_r(&now, &parts));
  std::string line = stamp + wire::Printable(text);
  std::ranges::replace(line, '\n', ' ');
  runtime::WriteAll(STDERR_FILENO, line + "\n");
}

}  // namespace kiln::rpc
