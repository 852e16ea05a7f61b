#include "rpc/tracker/ledger.h"

#include <algorithm>

namespace kiln::rpc {

void Ledger::Update(int64_t connection, const wire::Offer& offer) {
  // A device may be back before its old connection is known to be dead.
  std::erase_if(devices_, [&](const Device& device) {
    return device.connection != connection && device.offer.device == offer.device;
  });
  auto device = std::ranges::find(devices_, connection, &Device::connection);
  if (device == devices_.end()) device = devices_.insert(device, {connection});
  if (offer.arrivals != device->offer.arrivals) device->lease.reset();
  device->offer = offer;
}

void Ledger::Enqueue(int64_t connection, const std::string& key) {
  Drop(connection);
  queue_.push_back({connection, key});
}

void Ledger::Drop(int64_t connection) {
  std::erase_if(devices_, [&](const Device& device) { return device.connection == connection; });
  std::erase_if(queue_, [&](const Client& client) { return client.connection == connection; });
  for (Device& device : devices_) {
    if (device.lease && device.lease->client == connection) device.lease.reset();
  }
}

std::optional<wire::Grant> Ledger::Claim(int64_t connection, Deadline expiry) {
  const auto client = std::ranges::find(queue_, connection, &Client::connection);
  if (client == queue_.end()) return std::nullopt;
  std::vector<Device*> free;
  for (Device& device : devices_) {
    if (device.offer.key == client->key && device.is_free()) free.push_back(&device);
  }
  if (std::ssize(free) <= std::ranges::count(queue_.begin(), client, client->key, &Client::key)) return std::nullopt;
  queue_.erase(client);
  Device& device = *std::ranges::min(free, {}, &Device::last_grant);
  device.lease = {connection, expiry};
  device.last_grant = ++grants_;
  return wire::Grant{device.offer.host, device.offer.port, device.offer.device};
}

bool Ledger::HasDevice(const std::string& key) const {
  return std::ranges::any_of(devices_, [&](const Device& device) { return device.offer.key == key; });
}

wire::Summary Ledger::Summarize() const {
  wire::Summary summary;
  for (const Device& device : devices_) summary.devices.emplace_back(device.offer).is_busy = !device.is_free();
  for (const Client& client : queue_) summary.queue.push_back({client.key});
  return summary;
}

}  // namespace kiln::rpc
