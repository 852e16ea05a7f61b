// Gives bytes to what a server reads its requests with. docs/building.md says how to run it.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "ffi/dtype.h"
#include "rpc/values/values.h"
#include "rpc/wire/frame.h"
#include "rpc/wire/messages.h"

namespace kiln::rpc {
namespace {

void Require(bool holds) {
  if (!holds) std::abort();
}

// It gives a few bytes at a time, as a network may.
class Trickle final : public wire::Stream {
 public:
  explicit Trickle(std::string_view bytes) : bytes_(bytes) {}

  ffi::Result<size_t> ReadSome(std::span<char> room) override {
    if (bytes_.empty()) return ffi::Error();
    const size_t count = bytes_.copy(room.data(), std::min(room.size(), 1 + bytes_.size() % 97));
    bytes_.remove_prefix(count);
    return count;
  }
  ffi::MaybeError Write(std::string_view /*bytes*/) override { return ffi::Error(); }

 private:
  std::string_view bytes_;
};

// A sanitizer takes a large request for memory as a fault.
bool IsSmall(const wire::Value& value) {
  const std::optional<DLDataType> dtype = ffi::ParseDType(value.dtype);
  return (!dtype || ffi::TensorBytes(*dtype, value.shape).value_or(0) < 1 << 16) &&
         std::ranges::all_of(value.items, IsSmall);
}

void CheckFrames(std::string_view bytes) {
  Trickle stream(bytes);
  std::optional<ReceivedValues> inputs;
  while (true) {
    const ffi::Result<std::string> frame = wire::ReadFrame(stream, wire::kMaxFrameBytes);
    if (!frame.ok()) return;
    const std::optional<wire::Message> message = wire::Decode(*frame);
    if (!message) continue;
    const std::string encoded = wire::Encode(*message);
    const std::optional<wire::Message> again = wire::Decode(encoded);
    Require(again && wire::Encode(*again) == encoded);

    if (const auto* set = std::get_if<wire::SetInputs>(&*message); set && std::ranges::all_of(set->values, IsSmall)) {
      if (!inputs.emplace().Allocate(set->values)) Require(Outline(inputs->values())->size() == set->values.size());
    }
    const auto* write = std::get_if<wire::Write>(&*message);
    if (write != nullptr && inputs && !inputs->elements().Write(write->offset, write->data)) {
      Require(*inputs->elements().Read(write->offset, std::ssize(write->data)) == write->data);
    }
  }
}

}  // namespace
}  // namespace kiln::rpc

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  kiln::rpc::CheckFrames({reinterpret_cast<const char*>(data), size});
  return 0;
}
