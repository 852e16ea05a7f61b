#include "rpc/transport/address.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>

namespace kiln::rpc {
namespace {

const in6_addr& Ipv6Of(const Endpoint& endpoint) {
  return reinterpret_cast<const sockaddr_in6*>(&endpoint.storage)->sin6_addr;
}

// In the host's byte order, and also for one that is mapped into IPv6.
std::optional<uint32_t> Ipv4Of(const Endpoint& endpoint) {
  if (endpoint.storage.ss_family == AF_INET) {
    return ntohl(reinterpret_cast<const sockaddr_in*>(&endpoint.storage)->sin_addr.s_addr);
  }
  if (IN6_IS_ADDR_V4MAPPED(&Ipv6Of(endpoint))) return ntohl(Ipv6Of(endpoint).s6_addr32[3]);
  return std::nullopt;
}

}  // namespace

ffi::Result<Address> Address::Parse(std::string_view text, int default_port) {
  const ffi::Error malformed = {
      kKilnUsageError, "`" + std::string(text) + "` is no address; write HOST:PORT, with brackets around one of IPv6"};
  const bool is_bracketed = text.starts_with('[');
  const size_t end = text.find(is_bracketed ? ']' : ':');
  if (text.empty() || (is_bracketed && end == text.npos)) return malformed;
  const std::string_view host = is_bracketed ? text.substr(1, end - 1) : text.substr(0, end);
  const std::string_view rest = text.substr(std::min(text.size(), host.size() + (is_bracketed ? 2 : 0)));
  if (std::ranges::any_of(host, [](char letter) { return letter <= ' ' || letter > '~'; })) return malformed;

  Address address = {.port = default_port};
  if (!host.empty()) address.host = host;
  if (rest.empty()) return address;
  uint16_t port = 0;
  const auto [stop, problem] = std::from_chars(rest.begin() + 1, rest.end(), port);
  if (rest[0] != ':' || problem != std::errc() || stop != rest.end()) return malformed;
  address.port = port;
  return address;
}

std::string Address::ToString() const {
  return (host.find(':') == host.npos ? host : "[" + host + "]") + ":" + std::to_string(port);
}

bool Endpoint::is_loopback() const {
  const std::optional<uint32_t> ipv4 = Ipv4Of(*this);
  return ipv4 ? *ipv4 >> 24 == IN_LOOPBACKNET : IN6_IS_ADDR_LOOPBACK(&Ipv6Of(*this));
}

bool Endpoint::is_wildcard() const {
  const std::optional<uint32_t> ipv4 = Ipv4Of(*this);
  return ipv4 ? *ipv4 == INADDR_ANY : IN6_IS_ADDR_UNSPECIFIED(&Ipv6Of(*this));
}

Address Endpoint::address() const {
  char host[NI_MAXHOST] = "", port[NI_MAXSERV] = "";
  getnameinfo(raw(), size, host, sizeof host, port, sizeof port, NI_NUMERICHOST | NI_NUMERICSERV);
  if (const std::optional<uint32_t> ipv4 = Ipv4Of(*this)) {
    const in_addr plain = {htonl(*ipv4)};
    inet_ntop(AF_INET, &plain, host, sizeof host);
  }
  Address address = {host};
  std::from_chars(port, port + std::strlen(port), address.port);
  return address;
}

ffi::Result<std::vector<Endpoint>> Resolve(const Address& address, bool has_secret) {
  const addrinfo hints = {.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int code = getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &hints, &found)) {
    return ffi::Error{.message = std::string("cannot find the host: ") + gai_strerror(code)};
  }
  std::vector<Endpoint> endpoints;
  for (const addrinfo* each = found; each != nullptr; each = each->ai_next) {
    Endpoint endpoint = {.size = each->ai_addrlen};
    std::memcpy(&endpoint.storage, each->ai_addr, each->ai_addrlen);
    if (has_secret || endpoint.is_loopback()) endpoints.push_back(endpoint);
  }
  freeaddrinfo(found);
  if (!endpoints.empty()) return endpoints;
  return ffi::Error{kKilnUsageError,
                    "an address beyond loopback needs a shared secret; name its file in KILN_RPC_SECRET_FILE"};
}

}  // namespace kiln::rpc
