#include "rpc/transport/serial.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <optional>
#include <random>
#include <utility>

#include "rpc/transport/descriptor.h"
#include "rpc/wire/messages.h"

namespace kiln::rpc {
namespace {

using ffi::Error;
using ffi::MaybeError;

constexpr char kFlag = 0x7e, kEscape = 0x7d, kFlip = 0x20;
constexpr size_t kWordBytes = 4;
constexpr double kBitsOfByte = 10;

constexpr double kSecondsAfterDamage = 0.02;  // For the rest of a broken frame to pass.
constexpr double kSecondsToAnswer = 0.25;
constexpr double kSecondsBetweenProbes = 2;  // Of a board that is running, in case its answer was lost.
constexpr double kSecondsToRun = 600;
constexpr double kLongestAnswerBytes = 16384;  // After so many without an answer, the line only babbles.

constexpr auto kSpeeds = std::to_array<std::pair<int, speed_t>>({
    {9600, B9600},
    {19200, B19200},
    {38400, B38400},
    {57600, B57600},
    {115200, B115200},
    {230400, B230400},
    {460800, B460800},
    {921600, B921600},
    {1000000, B1000000},
    {2000000, B2000000},
    {3000000, B3000000},
});

const speed_t* SpeedOf(int baud) {
  const auto* found = std::ranges::find(kSpeeds, baud, &std::pair<int, speed_t>::first);
  return found != kSpeeds.end() ? &found->second : nullptr;
}

// zlib's, which the server's build cannot link.
uint32_t Crc32(std::string_view bytes) {
  uint32_t crc = UINT32_MAX;
  for (const unsigned char byte : bytes) {
    crc ^= byte;
    for (int bit = 0; bit < 8; ++bit) crc = crc >> 1 ^ ((crc & 1) != 0 ? 0xedb88320 : 0);
  }
  return ~crc;
}

std::string Word(uint32_t word) { return {reinterpret_cast<const char*>(&word), sizeof word}; }

std::string Framed(std::string content) {
  content += Word(Crc32(content));
  std::string frame(1, kFlag);
  for (const char byte : content) {
    const bool is_special = byte == kFlag || byte == kEscape;
    if (is_special) frame += kEscape;
    frame += is_special ? static_cast<char>(byte ^ kFlip) : byte;
  }
  return frame + kFlag;
}

class SerialLine final : public wire::Stream {
 public:
  SerialLine(Descriptor port, int baud, IsCancelled is_cancelled)
      : port_(std::move(port)), seconds_per_byte_(kBitsOfByte / baud), is_cancelled_(is_cancelled) {}

  MaybeError Write(std::string_view frame) override {
    request_ = Framed(Word(++sequence_).append(frame.substr(kWordBytes)));
    return std::nullopt;
  }

  ffi::Result<size_t> ReadSome(std::span<char> room) override {
    if (answer_.empty()) {
      if (MaybeError error = Exchange()) return *error;
    }
    const size_t count = answer_.copy(room.data(), room.size());
    answer_.erase(0, count);
    return count;
  }

 private:
  MaybeError Exchange() {
    give_up_ = Deadline::In(kSilenceSeconds + SecondsFor(kLongestAnswerBytes));
    is_running_ = has_heard_ = false;
    while (answer_.empty()) {
      if (give_up_.has_passed()) return Silence();
      if (MaybeError error = Send()) return error;
      if (MaybeError error = Listen()) return error;
    }
    return std::nullopt;
  }

  Error Silence() const {
    if (is_running_) return {.message = "it started to run the model, and has not ended"};
    return {.message = has_heard_ ? "nothing that it sends is a whole answer; check the baud rate and the wires"
                                  : "it does not answer; check that its firmware runs Kiln's server"};
  }

  double SecondsFor(double bytes) const { return bytes * seconds_per_byte_; }

  ffi::Result<bool> Wait(int16_t event, Deadline until) const {
    pollfd wanted = {port_.number(), event};
    return Await({&wanted, 1}, {.is_cancelled = is_cancelled_}, until);
  }

  MaybeError Send() const {
    for (std::string_view rest = request_; !rest.empty();) {
      const ffi::Result<bool> has_room = Wait(POLLOUT, give_up_);
      if (!has_room.ok()) return has_room.error();
      if (!*has_room) return Silence();
      const ssize_t count = write(port_.number(), rest.data(), rest.size());
      if (count < 0 && errno != EAGAIN && errno != EINTR) return SystemFailure("cannot write");
      rest.remove_prefix(std::max<ssize_t>(count, 0));
    }
    return std::nullopt;
  }

  // Until the answer is there, or it is time to ask again.
  MaybeError Listen() {
    const double sending = SecondsFor(static_cast<double>(request_.size()));
    const Deadline babbling = Deadline::In(kSecondsBetweenProbes + SecondsFor(kLongestAnswerBytes));
    is_damaged_ = false;
    for (double extra = sending; answer_.empty() && !babbling.has_passed(); extra = 0) {
      const double quiet = is_damaged_ ? kSecondsAfterDamage : is_running_ ? kSecondsBetweenProbes : kSecondsToAnswer;
      const ffi::Result<bool> has_bytes = Wait(POLLIN, Deadline::In(quiet + extra));
      if (!has_bytes.ok()) return has_bytes.error();
      if (!*has_bytes) break;
      std::array<char, 4096> bytes;
      const ssize_t count = read(port_.number(), bytes.data(), bytes.size());
      if (count == 0) return Error{.message = "the line was closed"};
      if (count < 0 && errno != EAGAIN && errno != EINTR) return SystemFailure("cannot read");
      for (ssize_t i = 0; i < count; ++i) Receive(bytes[i]);
    }
    return std::nullopt;
  }

  void Receive(char byte) {
    has_heard_ = true;
    const bool was_escaped = std::exchange(is_escaped_, byte == kEscape);
    if (byte == kFlag) {
      if (!frame_.empty()) Take(frame_);
      frame_.clear();
    } else if (byte != kEscape && frame_.size() < wire::kMaxFrameBytes) {
      frame_ += was_escaped ? static_cast<char>(byte ^ kFlip) : byte;
    }
  }

  // A frame without a message says that the board got a broken one. A line that echoes gives the request back.
  void Take(std::string_view frame) {
    const std::string_view content = frame.substr(0, frame.size() - std::min(frame.size(), kWordBytes));
    is_damaged_ = content.size() <= kWordBytes || !frame.ends_with(Word(Crc32(content)));
    if (is_damaged_ || !content.starts_with(Word(sequence_)) || Framed(std::string(content)) == request_) return;
    const std::string_view message = content.substr(kWordBytes);
    if (message == wire::Encode(wire::Waiting())) {
      is_running_ = true;
      give_up_ = Deadline::In(kSecondsToRun);
    } else if (answer_.empty()) {
      answer_ = Word(static_cast<uint32_t>(message.size())).append(message);
    }
  }

  Descriptor port_;
  double seconds_per_byte_;
  IsCancelled is_cancelled_;
  uint32_t sequence_ = std::random_device()();  // So that no frame of an earlier client passes for an answer.
  std::string request_, frame_, answer_;
  bool is_escaped_ = false, is_damaged_ = false, is_running_ = false, has_heard_ = false;
  Deadline give_up_;
};

}  // namespace

ffi::Result<SerialPort> SerialPort::Parse(const std::string& text) {
  // A device's own name may have colons, as those under /dev/serial/by-path do.
  const size_t colon = text.rfind(':');
  if (colon == std::string::npos || text.find_first_not_of("0123456789", colon + 1) != std::string::npos)
    return SerialPort{text};
  SerialPort port = {text.substr(0, colon), 0};
  std::from_chars(text.data() + colon + 1, text.data() + text.size(), port.baud);
  if (SpeedOf(port.baud) != nullptr) return port;
  std::string message = "`" + text.substr(colon + 1) + "` is none of the baud rates";
  for (const auto& [baud, speed] : kSpeeds) message += " " + std::to_string(baud);
  return Error{kKilnUsageError, message};
}

ffi::Result<std::unique_ptr<wire::Stream>> OpenSerialLine(const SerialPort& port, IsCancelled is_cancelled) {
  Descriptor line(open(port.device.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC));
  if (!line.is_open()) return SystemFailure("cannot open " + port.device);
  termios settings = {};
  if (tcgetattr(line.number(), &settings) != 0) return Error{kKilnFileError, port.device + " is not a serial port"};
  if (flock(line.number(), LOCK_EX | LOCK_NB) != 0) return Error{kKilnFileError, port.device + " is in use"};
  cfmakeraw(&settings);
  settings.c_cflag = (settings.c_cflag | CLOCAL | CREAD) & ~(CSTOPB | CRTSCTS);
  settings.c_iflag &= ~IXOFF;
  if (cfsetspeed(&settings, *SpeedOf(port.baud)) != 0 || tcsetattr(line.number(), TCSANOW, &settings) != 0)
    return SystemFailure("cannot set up " + port.device);
  return std::unique_ptr<wire::Stream>(std::make_unique<SerialLine>(std::move(line), port.baud, is_cancelled));
}

}  // namespace kiln::rpc
