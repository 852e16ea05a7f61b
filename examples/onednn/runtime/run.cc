// run MODEL [SHAPE INPUT OUTPUT]...: runs a model of one input in one session, once for each triple.
//
// A shape is such as 1,3,224,224. The files hold bare float32 elements, and OUTPUT gets those of each output in turn.

#include <cstdint>
#include <exception>
#include <fstream>
#include <iostream>
#include <kiln/runtime.hpp>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "examples/onednn/runtime/host.h"

namespace {

std::vector<int64_t> ParseShape(const std::string& text) {
  std::vector<int64_t> shape;
  std::istringstream extents(text);
  for (std::string extent; std::getline(extents, extent, ',');) {
    if (extent.empty() || extent.find_first_not_of("0123456789") != std::string::npos) {
      throw std::runtime_error(text + " is no shape");
    }
    shape.push_back(std::stoll(extent));
  }
  return shape;
}

std::streamsize BytesOf(const kiln::Tensor& floats) { return floats.size() * std::streamsize{sizeof(float)}; }

void Run(kiln::Session& session, const std::vector<int64_t>& shape, const std::string& from, const std::string& to) {
  std::vector<float> elements(kiln::Tensor(static_cast<float*>(nullptr), shape).size());
  const kiln::Tensor input(elements.data(), shape);
  if (!std::ifstream(from, std::ios::binary).read(reinterpret_cast<char*>(elements.data()), BytesOf(input))) {
    throw std::runtime_error("cannot read " + std::to_string(input.size()) + " floats from " + from);
  }
  const std::vector<kiln::Tensor> outputs = session.Run({input});
  std::ofstream file(to, std::ios::binary);
  for (const kiln::Tensor& output : outputs) file.write(reinterpret_cast<char*>(output.data<float>()), BytesOf(output));
  if (!file.flush()) throw std::runtime_error("cannot write " + to);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc % 3 != 2) {
    std::cerr << "usage: run MODEL [SHAPE INPUT OUTPUT]...\n";
    return 2;
  }
  kiln::onednn::Host host;
  // oneDNN has OpenMP's threads, and Kiln's would spin on the same cores.
  kiln::Session session(kiln::Model(argv[1]), {.threads = 1});
  session.SetHostCall(kiln::onednn::Host::Call, &host);
  for (int i = 2; i < argc; i += 3) Run(session, ParseShape(argv[i]), argv[i + 1], argv[i + 2]);
  return 0;
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << "\n";
  return 1;
}
