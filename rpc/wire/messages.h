// The messages of rpc.proto, which says what they mean. A test holds the two files against each other.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "rpc/wire/codec.h"

namespace kiln::rpc::wire {

inline constexpr int64_t kVersion = 1;

inline constexpr char kDeviceService[] = "device";
inline constexpr char kTrackerService[] = "tracker";

struct Hello {
  int64_t version = 0;
  std::string service;
  int64_t device = 0;
  KILN_FIELDS(version, service, device)
};

struct Machine {
  std::string architecture;
  std::vector<std::string> features;
  int64_t cores = 0;
  std::string system;
  KILN_FIELDS(architecture, features, cores, system)
};

struct Welcome {
  int64_t version = 0;
  int64_t chunk_bytes = 0;
  int64_t time_limit_seconds = 0;
  Machine machine;
  int64_t silence_seconds = 0;
  KILN_FIELDS(version, chunk_bytes, time_limit_seconds, machine, silence_seconds)
};

struct Waiting {
  bool is_queued = false;
  KILN_FIELDS(is_queued)
};

struct Done {
  KILN_FIELDS()
};

struct Failure {
  enum Ending : int64_t { kGoesOn, kOther, kCrashed, kTimeLimit };

  int64_t kind = 0;
  std::string message;
  int64_t ending = kGoesOn;
  KILN_FIELDS(kind, message, ending)
};

struct Upload {
  std::string name;
  int64_t offset = 0;
  std::string data;
  KILN_FIELDS(name, offset, data)
};

struct Remove {
  std::string name;
  KILN_FIELDS(name)
};

struct Load {
  std::string artifact;
  std::string weights;
  std::string entry;
  int64_t threads = 0;
  int64_t gpu = 0;
  KILN_FIELDS(artifact, weights, entry, threads, gpu)
};

struct Loaded {
  int64_t model = 0;
  std::string target;
  std::string entry;
  int64_t threads = 0;
  KILN_FIELDS(model, target, entry, threads)
};

struct Unload {
  int64_t model = 0;
  KILN_FIELDS(model)
};

struct Value {
  int64_t kind = 0;
  int64_t integer = 0;
  double real = 0;
  std::string dtype;
  std::vector<int64_t> shape;
  std::vector<Value> items;
  KILN_FIELDS(kind, integer, real, dtype, shape, items)
};

struct SetInputs {
  int64_t model = 0;
  std::vector<Value> values;
  KILN_FIELDS(model, values)
};

struct Write {
  int64_t model = 0;
  int64_t offset = 0;
  std::string data;
  KILN_FIELDS(model, offset, data)
};

struct Run {
  int64_t model = 0;
  KILN_FIELDS(model)
};

struct GetOutputs {
  int64_t model = 0;
  KILN_FIELDS(model)
};

struct Outputs {
  std::vector<Value> values;
  KILN_FIELDS(values)
};

struct Read {
  int64_t model = 0;
  int64_t offset = 0;
  int64_t size = 0;
  bool of_state = false;
  KILN_FIELDS(model, offset, size, of_state)
};

struct Data {
  std::string data;
  KILN_FIELDS(data)
};

struct Time {
  int64_t model = 0;
  int64_t repeat = 0;
  int64_t number = 0;
  KILN_FIELDS(model, repeat, number)
};

struct Times {
  std::vector<int64_t> nanoseconds;
  KILN_FIELDS(nanoseconds)
};

struct Profile {
  int64_t model = 0;
  int64_t repeat = 0;
  int64_t number = 0;
  KILN_FIELDS(model, repeat, number)
};

struct Cost {
  double count = 0;
  double milliseconds = 0;
  KILN_FIELDS(count, milliseconds)
};

struct Costs {
  std::vector<Cost> calls;
  KILN_FIELDS(calls)
};

struct Trace {
  int64_t model = 0;
  int64_t max_calls = 0;
  KILN_FIELDS(model, max_calls)
};

struct Spans {
  std::vector<int64_t> calls;
  std::vector<int64_t> starts;
  std::vector<int64_t> durations;
  int64_t omitted = 0;
  KILN_FIELDS(calls, starts, durations, omitted)
};

struct Offer {
  std::string key;
  std::string host;
  int64_t port = 0;
  Machine machine;
  bool is_busy = false;
  int64_t arrivals = 0;
  int64_t device = 0;
  KILN_FIELDS(key, host, port, machine, is_busy, arrivals, device)
};

struct Lease {
  std::string key;
  KILN_FIELDS(key)
};

struct Grant {
  std::string host;
  int64_t port = 0;
  int64_t device = 0;
  KILN_FIELDS(host, port, device)
};

struct Survey {
  KILN_FIELDS()
};

struct Summary {
  std::vector<Offer> devices;
  std::vector<Lease> queue;
  KILN_FIELDS(devices, queue)
};

// The first stands for a message of a later version.
using Message = std::variant<std::monostate, Hello, Welcome, Waiting, Done, Failure, Upload, Remove, Load, Loaded,
                             Unload, SetInputs, Write, Run, GetOutputs, Outputs, Read, Data, Time, Times, Profile,
                             Costs, Trace, Spans, Offer, Lease, Grant, Survey, Summary>;

std::string Encode(const Message& message);
std::optional<Message> Decode(std::string_view bytes);

// Whether it may be a file's name or a key. No such name leads out of a folder or steers a terminal.
bool IsName(std::string_view text);
inline constexpr char kNameRule[] = "up to 64 letters, digits, `.`, `_` and `-`, and no `.` at the start";

// A peer's text, with `?` for each control character but the newline.
std::string Printable(std::string text);

}  // namespace kiln::rpc::wire
