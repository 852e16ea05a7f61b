// For tests: decodes each line of hexadecimal digits as a message, and prints it encoded again, or "malformed".

#include <cstdio>
#include <iostream>
#include <string>

#include "rpc/wire/messages.h"

int main() {
  for (std::string line; std::getline(std::cin, line);) {
    std::string bytes;
    for (size_t i = 0; i < line.size(); i += 2) bytes += static_cast<char>(std::stoi(line.substr(i, 2), nullptr, 16));
    if (const auto message = kiln::rpc::wire::Decode(bytes)) {
      for (const unsigned char byte : kiln::rpc::wire::Encode(*message)) std::printf("%02x", byte);
    } else {
      std::printf("malformed");
    }
    std::printf("\n");
  }
}
