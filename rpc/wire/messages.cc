#include "rpc/wire/messages.h"

#include <algorithm>

namespace kiln::rpc::wire {

std::string Encode(const Message& message) { return codec::EncodeOneOf(message); }

std::optional<Message> Decode(std::string_view bytes) {
  std::optional<Message> message = Message();
  if (!codec::DecodeOneOf(bytes, *message)) message.reset();
  return message;
}

bool IsName(std::string_view text) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  return !text.empty() && text.size() <= 64 && text[0] != '.' && text.find_first_not_of(kLetters) == text.npos;
}

std::string Printable(std::string text) {
  const auto steers = [](unsigned char letter) { return (letter < ' ' && letter != '\n') || letter == 127; };
  std::ranges::replace_if(text, steers, '?');
  return text;
}

}  // namespace kiln::rpc::wire
