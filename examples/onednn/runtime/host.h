#pragma once

// The back end's runtime half:
//
//   kiln::onednn::Host host;
//   session.SetHostCall(kiln::onednn::Host::Call, &host);

#include <kiln/runtime.h>

#include <cstdint>
#include <map>
#include <string>
#include <tuple>

#include "examples/onednn/runtime/layer.h"
#include "examples/onednn/runtime/primitives.h"

namespace kiln::onednn {

// Serves one session. It knows layers by addresses in the model, so another model needs another Host.
class Host {
 public:
  // A KilnHostCall whose `user` is a Host.
  static const char* Call(void* user, const char* name, const KilnAny* args, int32_t count, int32_t input_count);

 private:
  void Run(const char* name, const KilnAny* args, int32_t count);
  Layer& LayerFor(const char* name, const DLTensor& weights);

  Device device_;
  // Calls with equal code may share a name, and weights with equal bytes an address.
  std::map<std::tuple<const char*, const void*, Dims>, Layer> layers_;
  std::string error_;
};

}  // namespace kiln::onednn
