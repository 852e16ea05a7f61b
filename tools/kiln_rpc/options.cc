#include "tools/kiln_rpc/options.h"

#include <algorithm>
#include <charconv>
#include <string_view>
#include <utility>

#include "rpc/wire/messages.h"

namespace kiln::rpc_tool {

const char kUsage[] = R"(Runs and times compiled models for other machines. Whoever can connect can run any code.

kiln-rpc serve [OPTIONS]    Serves this device, to one client at a time
  --listen HOST:PORT        The default is 127.0.0.1:9090, and port 0 is any that is free
  --stdio                   Serves one session on stdin and stdout instead, as for ssh
  --time-limit SECONDS      Of each session; the default is 600
  --tracker HOST:PORT       A tracker to register at
  --key NAME                The key to register under
  --advertise HOST[:PORT]   Where the tracker's clients reach this device, if not where it listens

kiln-rpc tracker [OPTIONS]  Lends registered devices to clients
  --listen HOST:PORT        The default is 127.0.0.1:9190

kiln-rpc status [OPTIONS]   Lists a tracker's devices and queues
  --tracker HOST:PORT       The default is 127.0.0.1:9190

For all but --stdio:
  --secret-file FILE        Turns on TLS, which any address but loopback needs; the default is KILN_RPC_SECRET_FILE
  --version, --help
)";

namespace {

using ffi::MaybeError;
using rpc::Address;

// As they were typed.
struct Words {
  std::string listen, secret_file, time_limit, tracker, key, advertise;
};

constexpr unsigned Bit(Command command) { return 1U << static_cast<unsigned>(command); }

struct Option {
  std::string_view name;
  std::string Words::* word;
  unsigned commands;
};

constexpr Option kOptions[] = {
    {"--listen", &Words::listen, Bit(Command::kServe) | Bit(Command::kTracker)},
    {"--secret-file", &Words::secret_file, Bit(Command::kServe) | Bit(Command::kTracker) | Bit(Command::kStatus)},
    {"--time-limit", &Words::time_limit, Bit(Command::kServe) | Bit(Command::kServeStdio)},
    {"--tracker", &Words::tracker, Bit(Command::kServe) | Bit(Command::kStatus)},
    {"--key", &Words::key, Bit(Command::kServe)},
    {"--advertise", &Words::advertise, Bit(Command::kServe)},
};

ffi::Error Complaint(std::string text) { return {kKilnUsageError, std::move(text)}; }

ffi::Result<Command> ChooseCommand(std::span<char* const> args) {
  const auto has = [&](std::string_view word) { return std::ranges::count(args, word) > 0; };
  const std::string_view first = args.empty() ? "" : args[0];
  if (has("--help") || has("-h")) return Command::kHelp;
  if (has("--version")) return Command::kVersion;
  if (first == "serve") return has("--stdio") ? Command::kServeStdio : Command::kServe;
  if (first == "tracker") return Command::kTracker;
  if (first == "status") return Command::kStatus;
  return Complaint("expected a command: serve, tracker or status");
}

ffi::Result<Words> ReadWords(Command command, std::span<char* const> args) {
  Words words;
  for (size_t i = 1; i < args.size(); ++i) {
    const std::string_view arg = args[i];
    if (arg == "--stdio" && command == Command::kServeStdio) continue;
    const std::string name(arg.substr(0, arg.find('=')));
    const Option* option = std::ranges::find(kOptions, name, &Option::name);
    if (option == std::end(kOptions)) return Complaint("unexpected argument " + std::string(arg));
    if ((option->commands & Bit(command)) == 0) {
      return Complaint(name + " does not go with " + (command == Command::kServeStdio ? "--stdio" : args[0]));
    }
    words.*option->word = name != arg ? arg.substr(name.size() + 1) : ++i < args.size() ? args[i] : "";
    if ((words.*option->word).empty()) return Complaint(name + " needs a value");
  }
  return words;
}

MaybeError ReadAddress(const std::string& text, int default_port, Address& address) {
  const ffi::Result<Address> parsed = text.empty() ? Address{.port = default_port} : Address::Parse(text, default_port);
  if (!parsed.ok()) return parsed.error();
  address = *parsed;
  return std::nullopt;
}

MaybeError ReadServing(const Words& words, Options& options) {
  if (const std::string_view text = words.time_limit; !text.empty()) {
    int seconds = 0;
    if (std::from_chars(text.begin(), text.end(), seconds).ptr != text.end() || seconds < 1) {
      return Complaint("--time-limit takes a whole number of seconds, from 1");
    }
    options.time_limit_seconds = seconds;
  }
  if (words.tracker.empty() && words.key.empty() && words.advertise.empty()) return std::nullopt;
  if (words.tracker.empty() || words.key.empty()) return Complaint("registering takes both --tracker and --key");
  if (!rpc::wire::IsName(words.key)) return Complaint(std::string("--key takes ") + rpc::wire::kNameRule);
  rpc::Registration& registration = options.registration.emplace(rpc::Registration{.key = words.key});
  if (MaybeError error = ReadAddress(words.tracker, rpc::kTrackerPort, registration.tracker)) return error;
  return words.advertise.empty() ? MaybeError() : ReadAddress(words.advertise, 0, registration.advertised.emplace());
}

}  // namespace

ffi::Result<Options> ParseOptions(std::span<char* const> args) {
  const ffi::Result<Command> command = ChooseCommand(args);
  if (!command.ok()) return command.error();
  Options options = {*command};
  if (*command == Command::kHelp || *command == Command::kVersion) return options;
  const ffi::Result<Words> words = ReadWords(*command, args);
  if (!words.ok()) return words.error();
  options.secret_file = words->secret_file;

  const bool is_device = *command == Command::kServe || *command == Command::kServeStdio;
  MaybeError error = ReadAddress(*command == Command::kStatus ? words->tracker : words->listen,
                                 is_device ? rpc::kDevicePort : rpc::kTrackerPort, options.address);
  if (!error && is_device) error = ReadServing(*words, options);
  if (error) return *error;
  return options;
}

}  // namespace kiln::rpc_tool
